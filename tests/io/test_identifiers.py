import numpy as np
import pytest

from biomm.io.identifiers import match_ids


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "/data/run 1/{}.sorted.bam",
        "star/{}_Aligned.sortedByCoord.out.bam",
        "{}.CEL.gz",
        "{}.AVG_Beta",
        "{}_counts",
    ],
)
def test_match_ids_ignores_affixes_on_either_side(seed, template):
    rng = np.random.default_rng(seed)
    ids = [f"P-{number}" for number in rng.permutation(120)[:40]]
    names = [template.format(name) for name in ids]
    assert match_ids(ids, names[:4:-1]).to_dict() == dict(zip(ids[5:], names[5:], strict=True))
    assert match_ids(names, ids[::-1]).to_dict() == dict(zip(names, ids, strict=True))


@pytest.mark.parametrize(
    ("name", "candidate"),
    [
        ("idats/2009/2009_R01C01", "2009_R01C01"),
        ("2009_R01C01", "GSM12_2009_R01C01"),
        ("2009_R01C01", "X2009_R01C01.AVG_Beta"),
        ("Zoë", "zoe\N{COMBINING DIAERESIS}"),
    ],
)
def test_match_ids_other_spelling(name, candidate):
    assert match_ids([name, "b"], ["c", candidate]).to_dict() == {name: candidate}


def test_match_ids_applies_pattern_to_candidates():
    matches = match_ids(["a", "b"], ["run1:b:L1", "run2:a:L2", "total"], pattern=r":(\w+):")
    assert matches.to_dict() == {"a": "run2:a:L2", "b": "run1:b:L1"}


def test_match_ids_prefers_equal_letter_case():
    matches = match_ids(["a1", "A1", "b2"], ["A1", "a1", "B2"])
    assert matches.to_dict() == {"a1": "a1", "A1": "A1", "b2": "B2"}


@pytest.mark.parametrize(
    ("ids", "candidates"),
    [
        (["P1", "P2"], ["P1_tumor", "P2_normal"]),
        (["P1_tumor", "P2_tumor"], ["P1_normal", "P2_normal"]),
        (["P1"], ["lane1/P1.bam", "lane2/P1.bam"]),
        (["P1"], ["P10", "P11"]),
        (["007"], ["7"]),
    ],
)
def test_match_ids_does_not_guess(ids, candidates):
    assert match_ids(ids, candidates).empty
