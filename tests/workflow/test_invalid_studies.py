import pandas as pd
import pytest
from helpers import (
    edit_table,
    run_workflow,
    write_study,
)


def duplicate_one_sample(directory):
    first = pd.read_table(directory / "a.tsv", index_col=0).iloc[:, 0]
    edit_table(directory / "b.tsv", lambda table: table.assign(**{table.columns[0]: first}))


FAULTS = {
    "samples": (
        lambda directory: edit_table(directory / "b.tsv", lambda table: table.add_prefix("other-")),
        {},
        ["no shared samples", "b.tsv", "other-"],
    ),
    "features": (
        lambda directory: edit_table(
            directory / "b.tsv", lambda table: table.rename(index=str.upper)
        ),
        {},
        ["no shared features", "b.tsv", "'G000'"],
    ),
    "category": (
        lambda directory: (directory / "sets.gmt").write_text("x\ty\t7157\n"),
        {},
        ["No category is mapped", "sets.gmt", "'7157'"],
    ),
    "class": (
        lambda directory: edit_table(
            directory / "a_samples.csv", lambda table: table.assign(label=1)
        ),
        {},
        ["one class only", "a_samples.csv", "120 cases"],
    ),
    "duplicate": (duplicate_one_sample, {}, ["in both cohorts", "b.tsv", "9000000000_R01C01"]),
    "covariates": (
        lambda directory: None,
        {"adjust": {"covariates": ["smoking"], "categorical": ["smoking"]}},
        ["too few samples", ".tsv", "'smoking'"],
    ),
    "key": (
        lambda directory: None,
        {"stage1": {"bootstrap": 5}},
        ["Unknown config key 'stage1.bootstrap'", "study.yaml", "'bootstraps'"],
    ),
}


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(fault, marks=[] if fault in {"samples", "key"} else pytest.mark.slow)
        for fault in FAULTS
    ],
)
def test_an_invalid_study_stops_before_the_fan_out(tmp_path, fault):
    corrupt, settings, fragments = FAULTS[fault]
    config = write_study(tmp_path, **settings)
    corrupt(tmp_path)
    output = run_workflow(tmp_path, config, fails=True)
    assert all(fragment in output[-1500:] for fragment in fragments), output[-1500:]
    assert "Traceback" not in output
    assert not (tmp_path / "results/study/logs/stage1").exists()
