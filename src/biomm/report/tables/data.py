"""The tables of the cohorts, their quality control and their size."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from biomm.report.data import ReportData
from biomm.report.formatting import (
    MISSING_TEXT,
    capitalize_first,
    format_count,
    format_metric,
    format_number,
    format_significant,
)
from biomm.report.tables import DisplayTable, get_class_field

MAX_LISTED_QC_ITEMS = 300
ROLES = {"train": "Training", "test": "Test"}
# By column of table1.tsv, where the heading does not follow from the name.
TABLE1_HEADINGS = {
    "no_outcome": "Outcome missing",
    "age_unknown": "Age missing",
    "median_follow_up": "Median follow-up",
}
# By the columns `scope` and `verdict` of feasibility.tsv.
SCOPES = {
    "all features": "All features",
    "one category": "One category of median size",
    "stage 2": "The categories' scores",
}
VERDICTS = {
    "below necessary": "below the lower bound",
    "between": "between the bounds",
    "above sufficient": "above the upper bound",
}


class QcGroup(NamedTuple):
    cohort: str
    kind: str
    action: str
    reason: str
    item_count: int
    listed_items: list[str]


def format_table1(report: ReportData) -> DisplayTable:
    """Show whichever columns describe the cohorts, with `<x>_mean` and `<x>_sd` as one."""
    table = report["table1"]
    columns = {
        "Cohort": table["cohort"],
        "Role": table["role"].map(ROLES),
        "Samples": table["n"].map(format_count),
    }
    statistics = table.drop(columns=["cohort", "role", "n"])
    variables = [name.removesuffix("_mean") for name in statistics if name.endswith("_mean")]
    variables = [variable for variable in variables if f"{variable}_sd" in statistics]
    headings = TABLE1_HEADINGS | {"outcome": report.presentation.observed_label}
    for name, values in statistics.drop(columns=[f"{item}_sd" for item in variables]).items():
        variable = name.removesuffix("_mean")
        heading = headings.get(variable, capitalize_first(variable.replace("_", " ")))
        if variable in variables:
            heading += ", mean (SD)"
            deviations = statistics[f"{variable}_sd"].map(format_significant)
            texts = values.map(format_significant) + " (" + deviations + ")"
            texts = texts.mask(values.isna(), MISSING_TEXT)
        else:
            is_count = (values.dropna() % 1 == 0).all()
            texts = values.map(format_count if is_count else format_significant)
        columns[heading] = texts
    return DisplayTable(pd.DataFrame(columns).to_dict("records"), "table1.tsv")


def format_covariate_table(report: ReportData) -> DisplayTable:
    """Show the means by outcome group, or else the effect of each covariate on the outcome."""
    reference, group = report.presentation.group_labels
    effect = replace(report.evaluator.effect_metric, column="effect")
    rows = [
        {
            "Cohort": row["cohort"],
            **get_class_field(row),
            "Covariate": row["covariate"],
            f"{reference}, mean": format_significant(row["controls"]),
            f"{group}, mean": format_significant(row["cases"]),
            "Standardized mean difference": format_number(row["difference"]),
            "After weighting": format_number(row["balanced_difference"]),
            "Mean": format_significant(row.get("mean")),
            "SD": format_significant(row.get("sd")),
            f"{capitalize_first(effect.noun)} per SD": format_metric(row, effect),
        }
        for row in report.get_records("covariates")
    ]
    return DisplayTable(rows, "covariates.tsv")


def format_feasibility_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Model inputs": SCOPES[row["scope"]],
            "Number of inputs": format_count(row["features"]),
            "Lower bound (necessary)": format_count(row["necessary"]),
            "Upper bound (sufficient)": format_count(row["sufficient"]),
            "Training samples": format_count(row["n"]),
            "Comparison": VERDICTS[row["verdict"]],
        }
        for row in report.get_records("feasibility")
    ]
    return DisplayTable(rows, "feasibility.tsv")


def group_qc_records(report: ReportData) -> list[QcGroup]:
    groups = report["notes"].groupby(["cohort", "kind", "action", "reason"], sort=False)["item"]
    return [
        QcGroup(cohort, kind, action, reason, len(items), list(items[:MAX_LISTED_QC_ITEMS]))
        for (cohort, kind, action, reason), items in groups
    ]
