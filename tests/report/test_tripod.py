import re

import pytest
from report_inputs import build_report
from simulated_reports import OUTCOME_PARAMS, simulate_report

from biomm.evaluation import get_evaluator
from biomm.report.tripod import Status, build_checklist

# The number of parts of each item that has several, in Collins et al. (2024), Table 2.
PART_COUNTS = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}
AUTHOR_ITEMS = ["3a", "3b", "3c", "5b", "6a", "6b", "6c", "8b", "8c", "17", "18a", "19", "25"]


def get_checklist(report):
    return build_checklist(report, "1.2.3").set_index("item")


@pytest.mark.parametrize("outcome_name", OUTCOME_PARAMS)
def test_checklist_is_complete_and_filled_in_from_the_run(outcome_name):
    report = simulate_report(outcome_name)
    checklist = get_checklist(report)
    assert list(checklist.index) == [
        f"{number}{letter}"
        for number in range(1, 28)
        for letter in "abcdefg"[: PART_COUNTS.get(number, 0)] or [""]
    ]
    assert set(checklist["status"][AUTHOR_ITEMS]) == {Status.AUTHOR}
    is_filled = checklist["status"].isin([Status.FILLED, Status.PARTIAL])
    assert (is_filled == (checklist["from_run"] != "")).all()
    assert ((checklist["status"] == Status.PARTIAL) == (checklist["for_author"] != "")).all()
    metric = report.evaluator.discrimination_metric
    value, low, high = map(report.get_metrics_row("test").get, metric.columns)
    assert f"{value:.2f} (95% CI {low:.2f} to {high:.2f})" in checklist["from_run"]["23a"]
    assert re.search(r"“train” \(n = 90\b.*“test” \(n = 90\b", checklist["from_run"]["21"])


def test_checklist_follows_the_design():
    evaluator = get_evaluator("binary")
    external = get_checklist(build_report(evaluator))
    cohorts = {"a": {"matrix": "a.tsv", "samples": "a.csv"}}
    internal = get_checklist(build_report(evaluator, cohorts=cohorts, methods=["biomm"]))
    assert "external validation" in external["from_run"]["4"]
    assert "internal validation" in internal["from_run"]["4"]
    assert (external["status"]["16"], external["status"]["22"]) == (Status.PARTIAL,) * 2
    assert internal["status"]["16"] == Status.NOT_APPLICABLE
    assert internal["status"]["22"] == Status.AUTHOR  # no model is saved
