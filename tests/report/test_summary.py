import subprocess
import sys

import pandas as pd
import pytest
from report_inputs import (
    COMBINED,
    PRIMARY,
    SECONDARY,
    TEST_COHORT,
    add_qc_code,
    build_metrics,
    build_report,
    replace_tables,
)

from biomm.evaluation import EVALUATORS, get_evaluator
from biomm.evaluation.answer import Reason
from biomm.report.summary import build_secondary_predictor_warnings, build_summary, build_warnings


@pytest.fixture(scope="module", params=EVALUATORS)
def report(request):
    return build_report(get_evaluator(request.param))


def get_answers(report):
    return [item.answer for item in build_summary(report)]


def replace_reasons(report, reasons):
    return replace_tables(report, metrics=build_metrics(report.evaluator, reasons))


@pytest.mark.parametrize(
    ("outcome_name", "expected"),
    [
        ("binary", ["AUC 0.60", "Yes", "AUC from 0.600 to 0.600"]),
        ("continuous", ["r = 0.60", "Yes", "R² from 0.600 to 0.600"]),
    ],
)
def test_build_summary_significant_result(outcome_name, expected):
    report = build_report(get_evaluator(outcome_name))
    assert get_answers(report)[:3] == expected
    assert "0.100 (95% CI 0.050 to 0.150)" in build_summary(report)[2].detail
    assert "per standard deviation of the score is 0.6" in build_summary(report)[2].detail
    assert build_warnings(report) == []


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        (Reason.CHANCE, "Not significant"),
        (Reason.MULTIPLE_TESTING, "Not significant after correction"),
        (Reason.DETERMINED_BY_COVARIATES, "Inconclusive"),
        (Reason.DETERMINED_BY_BATCH, "Inconclusive"),
        (Reason.TOO_FEW_PERMUTATIONS, "Inconclusive"),
        (Reason.BATCH, "Possible batch effect"),
        (Reason.CONFOUNDING, "Possible confounding"),
    ],
)
def test_build_summary_claims_nothing_without_significance(report, reason, expected):
    report = replace_reasons(report, {PRIMARY: reason, COMBINED: reason})
    assert get_answers(report)[1:] == [expected, "No gain established", "None identified"]
    assert get_answers(report)[0].endswith(("not significant", "batch effects", "confounding"))
    assert "positive" not in {item.status for item in build_summary(report)}


def test_a_small_p_value_without_significance_is_explained(report):
    report = replace_reasons(report, {PRIMARY: Reason.CHANCE})
    assert "Significance also requires" in build_summary(report)[1].detail


@pytest.mark.parametrize(
    ("significant_cohorts", "expected"),
    [([], "Not significant in any cohort"), (["c"], "Yes, in 1 of 2 cohorts")],
)
def test_build_summary_counts_significant_cohorts(report, significant_cohorts, expected):
    metrics, comparisons = (
        pd.concat([report[name], report[name].assign(cohort="c")], ignore_index=True)
        for name in ("metrics", "comparisons")
    )
    metrics["significant"] &= metrics["cohort"].isin(significant_cohorts)
    metrics["reason"] = metrics["reason"].where(metrics["significant"], str(Reason.CHANCE))
    items = build_summary(replace_tables(report, metrics=metrics, comparisons=comparisons))
    assert items[1].answer == expected
    assert "Bonferroni correction for 2 cohorts" in items[1].detail
    assert any(item.status == "positive" for item in items) == bool(significant_cohorts)


def test_build_warnings_merges_the_cohorts_of_one_warning(report):
    notes = [add_qc_code(report, "level_unknown", x)["notes"].assign(reason=x) for x in "bc"]
    (warning,) = build_warnings(replace_tables(report, notes=pd.concat(notes)))
    assert warning.startswith("Cohorts “b” and “c”: ")


def test_build_warnings_names_a_flagged_batch(report):
    batches = pd.DataFrame({"cohort": ["a"], "batch": "slide", "flagged": True})
    (warning,) = build_warnings(replace_tables(report, batches=batches))
    assert warning.startswith("In cohort “a”, the outcome is associated with slide,")


def test_first_screen_names_every_significant_secondary_predictor(report):
    both = replace_reasons(report, {SECONDARY: Reason.NONE})
    assert build_summary(both)[1].detail.endswith("Also significant: BioMM, random forest.")
    assert build_secondary_predictor_warnings(both) == []
    secondary_only = replace_reasons(report, {PRIMARY: Reason.CHANCE, SECONDARY: Reason.NONE})
    (warning,) = build_secondary_predictor_warnings(secondary_only)
    assert "BioMM, random forest, 0.60" in warning
    assert "Covariates" not in warning
    assert get_answers(secondary_only)[1] == "Primary method: not significant"
    neither = replace_reasons(report, {PRIMARY: Reason.CHANCE})
    assert build_secondary_predictor_warnings(neither) == []


@pytest.mark.parametrize(("cohort", "expected"), [(TEST_COHORT, True), ("other", False)])
def test_build_summary_quotes_no_error_if_the_level_is_unknown(report, cohort, expected):
    detail = build_summary(add_qc_code(report, "level_unknown", cohort))[0].detail
    assert ("Only the ranking" in detail) == expected
    assert (report.presentation.summary_metrics[0].noun.lower() in detail.lower()) != expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("balancing_skipped", "was not balanced"),
        ("sex_mismatch", "sex of 2 samples"),
        ("level_unknown", "Cohort “a”: The mean difference"),
        ("covariate_mismatch", "Cohort “a”: any text"),
        ("near_duplicates", "Cohort “a”: any text"),
        ("pcs_carry_outcome", "Cohort “a”: any text"),
    ],
)
def test_build_warnings_finds_qc_records_by_code(report, code, expected):
    (warning,) = build_warnings(add_qc_code(report, code))
    assert expected in warning


@pytest.mark.parametrize(
    ("module", "excluded"),
    [("summary", {"matplotlib", "jinja2"}), ("captions", {"matplotlib", "numpy", "pandas"})],
)
def test_import_loads_no_heavy_package(module, excluded):
    code = f"import sys, biomm.report.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not excluded & set(loaded)
