"""The tables of the checks for confounding and batch effects."""

import pandas as pd

from biomm.evaluation.base import KEY_COLUMNS, Metric
from biomm.evaluation.batches import FLAG_P_VALUE
from biomm.evaluation.confounding import ALL_COVARIATES
from biomm.methods import METHODS
from biomm.report.data import CLASS_COLUMN, ReportData, get_predictor
from biomm.report.formatting import (
    format_count,
    format_estimate,
    format_flag,
    format_metric,
    format_number,
    format_p_value,
    format_percent,
)
from biomm.report.tables import DisplayTable, get_class_field


def format_confounding_table(report: ReportData) -> DisplayTable:
    rows = []
    highlights = []
    leaks = pd.DataFrame(report.get_ordered_records("leaks"), columns=report["leaks"].columns)
    keys = [name for name in (*KEY_COLUMNS, CLASS_COLUMN) if name in leaks]
    for _, tests in leaks.groupby(keys, sort=False):
        by_covariate = {test["covariate"]: test for test in tests.to_dict("records")}
        overall = by_covariate.pop(ALL_COVARIATES, None)
        if overall is None:
            continue
        strongest = min(by_covariate.values(), key=lambda test: test["p_value"])
        rows.append(
            {
                "Method": get_predictor(overall).title,
                "Cohort": overall["cohort"],
                **get_class_field(overall),
                "Partial correlation": format_number(overall["correlation"]),
                "p": format_p_value(overall["p_value"]),
                "Residual confounding": format_flag(overall["flagged"]),
                "Most associated covariate": (
                    f"{strongest['covariate']} ({format_number(strongest['correlation'])})"
                ),
            }
        )
        highlights.append(overall["flagged"])
    return DisplayTable(rows, "leaks.tsv", highlights)


def format_batch_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Cohort": row["cohort"],
            "Batch variable": row["batch"],
            "Batches": format_count(row["levels"]),
            "With a constant outcome": format_count(row["one_class_levels"]),
            "Outcome variance explained": format_percent(row["explained"]),
            "p, permutation test": format_p_value(row["p_value"]),
            f"Flagged (p < {FLAG_P_VALUE})": format_flag(row["flagged"]),
        }
        for row in report.get_records("batches")
    ]
    return DisplayTable(rows, "batches.tsv", list(report["batches"]["flagged"]))


def format_control_table(report: ReportData, metric: Metric) -> DisplayTable:
    """Show `metric`, which adds a control to the adjusted metric, next to that metric."""
    adjusted = report.adjusted_metric
    rows = [
        {
            "Method": get_predictor(row).title,
            "Cohort": row["cohort"],
            adjusted.label: format_metric(row, adjusted),
            metric.label: format_metric(row, metric),
        }
        for row in report.get_ordered_records("metrics")
        if metric in report.list_audit_metrics(row["cohort"])
        and not METHODS[row["method"]].uses_covariates
    ]
    return DisplayTable(rows, "metrics.tsv")


def format_subset_table(report: ReportData) -> DisplayTable:
    metric = report.evaluator.discrimination_metric
    rows = [
        {
            "Cohort": row["cohort"],
            "Variable": row["column"],
            "Value": row["level"],
            "Comparison": row["compared"],
            "Samples": format_count(row["n"]),
            metric.label: format_metric(row, metric),
        }
        for row in report.select_rows("subsets").to_dict("records")
    ]
    return DisplayTable(rows, "subsets.tsv has all methods")


def format_grouping_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Cohort": row["cohort"],
            f"{report.adjusted_metric.label}, real sets": format_number(row["real"]),
            "Random sets: median (central 95%)": format_estimate(row, "random"),
            "Random groupings": format_count(row["groupings"]),
            "p": format_p_value(row["p_value"]),
        }
        for row in report.get_records("groupings")
    ]
    return DisplayTable(rows, "groupings.tsv")
