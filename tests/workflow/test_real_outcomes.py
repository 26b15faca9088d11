"""Real studies of survival and of several classes, from `biomm init` to the report."""

import pytest
from helpers import BIOMM, read_result, run_command

pytestmark = pytest.mark.slow

# The cohorts, the options of `init`, and the range of the primary method's adjusted metric.
STUDIES = {
    "ovarian": (
        ["benchmark/ovarian_survival/gse9891", "benchmark/ovarian_survival/gse32062"],
        "--outcome time --covariate stage --covariate grade --covariate debulking",
        {"balanced_c_index": (0.53, 0.68)},
    ),
    "glioblastoma": (
        ["benchmark/glioblastoma_survival/tcga"],
        "--outcome event --covariate age --covariate sex "
        "--positions data/reference/probes_450k_hg19.tsv.gz",
        {"balanced_c_index": (0.44, 0.58)},
    ),
    "grade": (
        ["benchmark/breast_grade/upp", "benchmark/breast_grade/mainz"],
        "--outcome grade --covariate age --covariate er --covariate size",
        {"balanced_auc": (0.68, 0.85)},
    ),
    "ancestry": (
        ["ancestry/hapmap3", "ancestry/kg_phase1"],
        "--outcome continent --positions data/ancestry/features.tsv.gz",
        {"balanced_auc": (0.99, 1)},
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_drafted_study_runs_to_its_report(data, tmp_path, name):
    cohorts, options, expected = STUDIES[name]
    (tmp_path / "data").symlink_to(data)
    arguments = [
        *options.split(),
        "--gene-sets=data/reference/go_bp_2022.gmt.gz",
        "--genes=data/reference/genes_hg19_knowngene.tsv.gz",
    ]
    for prefix, cohort in zip(["--", "--test-"], cohorts, strict=False):
        arguments += [f"{prefix}matrix=data/{cohort}/matrix.tsv.gz"]
        arguments += [f"{prefix}samples=data/{cohort}/samples.tsv"]
    run_command([*BIOMM, "init", "--name", name, *arguments], tmp_path)
    run = ["run", "--configfile", f"{name}.yaml", "--config", "methods=[stacked]"]
    run_command([*BIOMM, *run], tmp_path)

    row = read_result(tmp_path, "metrics", name).set_index("method").loc["stacked"]
    for column, (low, high) in expected.items():
        assert low <= row[column] <= high
    if name in ("grade", "ancestry"):
        assert row["significant"]
    figure = "Confusion" if name in ("grade", "ancestry") else "Kaplan"
    assert figure in (tmp_path / f"results/{name}/report.html").read_text()
