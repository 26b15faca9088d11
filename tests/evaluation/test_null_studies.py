import pandas as pd
import pytest

from benchmarks.null_studies import cli
from benchmarks.null_studies.designs import DESIGNS
from benchmarks.null_studies.replicate import Replicate, run_replicate

# The quick ones cover each outcome type, on the one matrix that needs no annotation of sites.
DESIGN_NAMES = [
    name if name.startswith("expression") else pytest.param(name, marks=pytest.mark.slow)
    for name in DESIGNS
]


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("design", DESIGN_NAMES)
def test_planted_effect_is_claimed(design):
    assert run_replicate(Replicate(design, "cheap", True, seed=8)).claimed


@pytest.mark.usefixtures("data")
def test_people_measured_twice_rarely_make_a_claim():
    claims = [run_replicate(Replicate("twice", "cheap", False, seed)) for seed in range(6)]
    assert sum(item.claimed for item in claims) <= 1


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_default_methods_find_the_planted_category():
    claims = run_replicate(Replicate("outside_expression", "defaults", True, seed=0))
    assert claims.primary
    assert claims.category


def test_finished_replicates_are_not_run_again(tmp_path):
    replicates = cli.list_replicates(["twice"], "cheap", 8)
    assert [replicate.seed for replicate in replicates if replicate.is_planted] == [0, 4]
    path = tmp_path / "replicates.tsv"
    pd.DataFrame(replicates).reindex(columns=cli.COLUMNS).to_csv(path, sep="\t", index=False)
    expected = path.read_text()
    cli.append_missing_rows(path, replicates, job_count=1)
    assert path.read_text() == expected


def test_table_has_wilson_intervals():
    rows = pd.DataFrame(
        {
            "design": "twice",
            "is_planted": [False] * 200 + [True] * 10,
            "claimed": [False] * 190 + [True] * 20,
            "enriched": None,
        }
    )
    assert cli.format_table(rows, ["twice"]).splitlines()[-1] == (
        "| `twice` | 200, 10 | 5.0% (2.7 to 9.0) |  | 100.0% (72.2 to 100.0) |"
    )
