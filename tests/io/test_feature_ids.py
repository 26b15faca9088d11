import numpy as np
import pytest

from biomm.io.feature_ids import get_id_type, normalize_id, split_ids

FRAGMENTS = [
    "cg",
    "ch.1.",
    "ENSG",
    "NM_",
    "rs",
    "_TC",
    "_BO",
    "_PAR_Y",
    "F",
    ".",
    "_",
    "0",
    "21",
    " ",
]


def generate_ids(rng):
    """Yield (plain ID, decorated ID, type) for each kind of decoration."""
    number = rng.integers(10**8)
    version = rng.integers(1, 30)
    suffix = f"_{rng.choice(['TC', 'BC', 'TO', 'BO'])}{rng.integers(11, 300)}"
    for probe in (f"cg{number:08d}", f"cg1{number:08d}", f"ch.{rng.choice(['1', 'X'])}.{number}F"):
        yield probe, probe + suffix, "probe"
    yield f"rs{number}", f"rs{number}{suffix}", "variant"
    for gene in (f"ENSG{number:011d}", f"ENSMUSG{number:011d}", f"ENST{number:011d}"):
        yield gene, f"{gene}.{version}", "ensembl"
        yield gene, f"{gene}.{version}_2", "ensembl"
        yield f"{gene}_PAR_Y", f"{gene}.{version}_PAR_Y", "ensembl"
    yield f"NM_{number}", f"NM_{number}.{version}", "name"
    yield str(number), f"{number}.0", "integer"


@pytest.mark.parametrize("seed", range(20))
def test_normalize_id_removes_decorations(seed):
    for plain, decorated, id_type in generate_ids(np.random.default_rng(seed)):
        assert normalize_id(f" {decorated}\N{NO-BREAK SPACE}") == normalize_id(plain) == plain
        assert get_id_type(plain) == id_type


@pytest.mark.parametrize("seed", range(5))
def test_normalize_id_is_idempotent(seed):
    rng = np.random.default_rng(seed)
    for _ in range(2000):
        name = normalize_id("".join(rng.choice(FRAGMENTS, rng.integers(1, 7))))
        assert normalize_id(name) == name


@pytest.mark.parametrize(
    "name",
    ["ctl_10609447_NEGATIVE", "AC004381.6", "AL627309.0", "NKX2-1", "200000_s_at", "150.05", "007"],
)
def test_normalize_id_keeps_other_names(name):
    assert normalize_id(name) == name


@pytest.mark.parametrize("separator", [" /// ", "///", ";", "; "])
def test_split_ids_inverts_joining(separator):
    plain, decorated, _ = zip(*generate_ids(np.random.default_rng(0)), strict=True)
    assert split_ids(separator.join([*decorated, "---", ""])) == list(plain)
