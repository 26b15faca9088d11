"""The guide "Your own data", and the kinds of study beyond the paper's."""

import shlex

import numpy as np
import pandas as pd
import pytest
import yaml
from browser import open_page
from click.testing import CliRunner
from helpers import (
    BIOMM,
    edit_table,
    extract_code_blocks,
    read_result,
    run_command,
    run_workflow,
    write_study,
)
from survival_data import simulate_times

from biomm.cli import main

MARKUP_NAME = '=HYPERLINK("x") $a$ </script><img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """Every command of the guide, on files with its names."""
    directory = tmp_path_factory.mktemp("guide")
    write_study(directory, confounding=1)
    for old, new in {"a": "first", "b": "second"}.items():
        pd.read_table(directory / f"{old}.tsv", index_col=0).T.to_csv(directory / f"{new}.csv.gz")
        table = pd.read_csv(directory / f"{old}_samples.csv")
        times = simulate_times(table["label"].to_numpy(), np.random.default_rng(0))
        table[["months", "died"]] = times * [48, 1]
        table.assign(Diagnosis=table.pop("label").map({0: "healthy", 1: "ill"})).to_excel(
            directory / f"{new}.xlsx", index=False
        )
    (directory / "sets.gmt").write_text(
        (directory / "sets.gmt").read_text().replace("set SIM:0001", MARKUP_NAME)
    )
    for block in extract_code_blocks("your-data.md", "sh"):
        for line in block.replace("\\\n", "").splitlines():
            run_command([*BIOMM, *shlex.split(line, comments=True)[1:]], directory)
    return directory


def test_the_guide_ends_in_a_report_and_predict_repeats_its_scores(guide):
    workflow, later = (
        read_result(guide, "predictions", "mine").query("method == 'stacked'"),
        pd.read_table(guide / "scores.tsv"),
    )
    assert read_result(guide, "metrics", "mine")["balanced_auc"][:2].min() > 0.85
    assert set(later["adjustment"]) == {"cohort"}
    assert later["score"].to_numpy() == pytest.approx(workflow["score"].to_numpy(), abs=1e-4)


def test_names_stay_text(guide):
    assert "'" + MARKUP_NAME in set(read_result(guide, "categories", "mine")["name"])
    with open_page(guide / "results/mine/report.html") as page:
        assert MARKUP_NAME in page.locator("#category-table").inner_text()
        assert page.locator("img[src=x]").count() == 0


def test_the_python_in_the_docs_runs(guide, monkeypatch):
    monkeypatch.chdir(guide)
    namespace = {}
    for block in extract_code_blocks("python.md", "python"):
        exec(block, namespace)
    assert namespace["model"].score(namespace["X_test"], namespace["y_test"]) > 0.75


def run_predict(directory, matrix, samples, *options, model="results/mine/model.npz"):
    matrix.to_csv(directory / "new.csv")
    samples.to_csv(directory / "new_samples.csv")
    files = {"model": model, "matrix": "new.csv", "samples": "new_samples.csv", "output": "new.tsv"}
    invocation = CliRunner().invoke(
        main, ["predict", *(f"--{key}={directory / name}" for key, name in files.items()), *options]
    )
    return (
        invocation.output
        if invocation.exit_code
        else pd.read_table(directory / "new.tsv", index_col=0)
    )


def read_cohort(directory, name):
    return pd.read_csv(directory / f"{name}.csv.gz", index_col=0).T, pd.read_excel(
        directory / f"{name}.xlsx", index_col=0
    )


def test_the_frozen_adjustment_is_the_training_cohorts_own(guide):
    frozen, by_cohort = (
        run_predict(guide, *read_cohort(guide, "first"), "--adjust", mode)["score"]
        for mode in ("frozen", "cohort")
    )
    assert frozen.to_numpy() == pytest.approx(by_cohort.to_numpy(), abs=1e-4)


def test_one_sample_and_cases_only_keep_their_level(guide):
    matrix, samples = read_cohort(guide, "second")
    frozen = run_predict(guide, matrix, samples, "--adjust", "frozen")["score"]
    cases = samples.query("Diagnosis == 'ill'")
    one_score = run_predict(guide, matrix[cases.index[:1]], cases[:1])["score"].item()
    assert one_score == pytest.approx(frozen[cases.index[0]], abs=1e-5)
    message = run_predict(guide, matrix, cases[:1], "--adjust", "cohort")
    assert "cannot be adjusted by itself" in message
    case_scores = run_predict(guide, matrix[cases.index], cases)["score"]
    assert case_scores.mean() == pytest.approx(frozen[cases.index].mean(), abs=0.07)
    assert case_scores.mean() > 0.7


def test_predict_imputes_a_few_probes_and_refuses_what_it_cannot_score(guide):
    matrix, samples = read_cohort(guide, "second")
    assert (
        run_predict(guide, matrix[20:], samples)["score"].corr(
            run_predict(guide, matrix, samples)["score"]
        )
        > 0.98
    )
    assert "of the model's weight" in run_predict(guide, matrix[::2], samples)
    assert "not on the training cohort's scale" in run_predict(guide, 100 * matrix, samples[:1])
    assert "not a biomm model" in run_predict(guide, matrix, samples, model="sets.gmt")


def test_init_asks_and_never_overwrites(guide):
    files = ["init", "--matrix", "first.csv.gz", "--samples", "first.xlsx"]
    assert "--case which value of 'Diagnosis' is a case: 'healthy', 'ill'" in run_command(
        [*BIOMM, *files], guide, fails=True
    )
    assert "mine.yaml exists" in run_command([*BIOMM, *files, "--name", "mine"], guide, fails=True)


@pytest.mark.slow
def test_a_continuous_outcome_on_two_layers_with_pcs_and_an_unlabeled_cohort(tmp_path):
    config = write_study(tmp_path, effect="none")
    for name in "ab":
        dose = pd.read_csv(tmp_path / f"{name}_samples.csv", index_col=0)["smoking"]
        values = (
            np.random.default_rng(ord(name)).normal(size=(60, len(dose)))
            + 0.3 * (np.arange(60) < 15)[:, None] * dose.to_numpy()
        )
        pd.DataFrame(values, [f"e{n}" for n in range(60)], dose.index).iloc[:, 1:].to_parquet(
            tmp_path / f"{name}.parquet"
        )
    (tmp_path / "rna.csv").write_text(
        "set,gene\n" + "".join(f"s{n // 15},e{n}\n" for n in range(60))
    )
    rng = np.random.default_rng(0)
    pd.DataFrame(
        {"age": rng.normal(40, 9, 30)}, pd.Index([f"c{n}" for n in range(30)], name="sample")
    ).to_csv(tmp_path / "c_samples.csv")
    pd.DataFrame(rng.random((900, 30)), [f"g{n:03d}" for n in range(900)]).add_prefix(
        "c", axis=1
    ).to_csv(tmp_path / "c.tsv", sep="\t")
    pd.DataFrame(rng.normal(size=(60, 30)), [f"e{n}" for n in range(60)]).add_prefix(
        "c", axis=1
    ).to_parquet(tmp_path / "c.parquet")
    config["cohorts"]["c"] = {"matrix": "c.tsv", "samples": "c_samples.csv"}
    for name in "ab":  # the main layer must not know the outcome
        edit_table(tmp_path / f"{name}.tsv", lambda table: table * 0 + rng.random(table.shape))
    (tmp_path / "bad.txt").write_text("g000\ng001\n")
    (tmp_path / "flagged.txt").write_text("\n".join(f"e{n}" for n in range(15)))
    config["annotation"] |= {"exclude": ["bad.txt"], "flagged": ["flagged.txt"]}
    config |= {
        "outcome": {"column": "smoking", "continuous": True},
        "layers": {
            "rna": {
                "matrices": {name: f"{name}.parquet" for name in "abc"},
                "annotation": {"gene_sets": "rna.csv"},
            }
        },
        "adjust": {"covariates": ["age"], "pcs": 2},
        "methods": ["biomm", "conventional", "stacked"],
        "learners": ["lasso", "pca"],
        "conventional": {"sizes": [5, 20]},
    }
    output = run_workflow(tmp_path, config)
    metrics = read_result(tmp_path, "metrics").query("method not in ('covariates', 'combined')")
    assert (metrics.query("cohort == 'b'")["partial_r"] > 0.8).sum() == 4
    assert set(read_result(tmp_path, "categories").query("rank == 1")["category"]) == {"rna::s0"}
    assert read_result(tmp_path, "predictions").query("cohort == 'c'")["score"].count() == 6 * 30
    assert "It has no outcomes" in output
    excluded = read_result(tmp_path, "notes").query("reason == 'on an exclusion list'")
    assert list(excluded["item"]) == ["g000", "g001"]
    assert set(read_result(tmp_path, "drivers").query("flagged")["category"]) == {"rna::s0"}
    matrix, samples = (
        pd.read_table(tmp_path / "a.tsv", index_col=0),
        pd.read_csv(tmp_path / "a_samples.csv", index_col=0),
    )
    frozen, by_cohort = (
        run_predict(
            tmp_path,
            matrix,
            samples,
            "--layer",
            "rna",
            str(tmp_path / "a.parquet"),
            "--adjust",
            mode,
            model="results/study/model.npz",
        )["score"]
        for mode in ("frozen", "cohort")
    )
    assert frozen.to_numpy() == pytest.approx(by_cohort.to_numpy(), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["concentrated", "none"])
def test_one_cohort_is_cross_validated_with_refits(tmp_path, effect):
    options = yaml.safe_load(extract_code_blocks("from-r.md", "yaml")[0])
    config = write_study(
        tmp_path,
        effect=effect,
        confounding=1,
        cohorts=("a",),
        adjust={"covariates": ["age", "smoking", "Gran"]},
    )
    config |= {
        key: config[key] | value if isinstance(value, dict) else value
        for key, value in options.items()
    }
    output = run_workflow(
        tmp_path,
        config
        | {"cross_validation": {"folds": 4, "repeats": 1, "refits": 19 if effect != "none" else 0}},
    )
    metrics = read_result(tmp_path, "metrics").query("method not in ('covariates', 'combined')")
    assert (
        read_result(tmp_path, "predictions").groupby(["method", "learner"])["sample"].nunique()
        == 120
    ).all()
    if effect == "none":
        assert metrics["p_value"].equals(metrics["analytic_p_value"])
        assert "Is that better than chance? Not significant." in output
        assert "Which gene sets carry the signal? None identified." in output
    else:
        assert (metrics["balanced_auc"] > 0.75).all()
        assert (metrics["p_value"] == 0.05).all()
