"""The tables of external scores."""

from biomm.report.data import ReportData
from biomm.report.formatting import (
    format_count,
    format_metric,
    format_number,
    format_p_value,
    format_percent,
    select_interval,
)
from biomm.report.tables import DisplayTable

LISTED_CATEGORY_COUNT = 5  # for each score


def format_coverage_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Score": row["learner"],
            "Cohort": row["cohort"],
            "Features measured": f"{row['present_count']:,} of {row['feature_count']:,}",
            "Weight covered": format_percent(row["weight_coverage"]),
            "Lowest in a sample": format_percent(row["min_sample_weight_coverage"]),
            "Imputation": row["imputation"],
            "Scale": row["scale"],
        }
        for row in report.get_records("external_coverage")
    ]
    return DisplayTable(rows, "external_coverage.tsv")


def format_added_value_table(report: ReportData) -> DisplayTable:
    label = report.evaluator.discrimination_metric.label
    effect = report.evaluator.effect_metric
    rows = [
        {
            "Score": row["learner"],
            "Cohort": row["cohort"],
            "Added to": row["given"],
            f"{label} without": format_number(row["without_score"], decimals=3),
            f"{label} with": format_number(row["with_score"], decimals=3),
            effect.label: format_metric(
                select_interval(row | {effect.column: row["effect"]}, effect.column, "effect_"),
                effect,
            ),
            "p": format_p_value(row["p_value"]),
        }
        for row in report.get_records("added_value")
    ]
    return DisplayTable(rows, "added_value.tsv")


def format_weight_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Score": row["learner"],
            "Category": row["name"],
            "Features": format_count(row["feature_count"]),
            "Weight": f"{row['weight_fraction']:.1%}",
            "Expected": f"{row['expected_fraction']:.1%}",
            "Fold enrichment": format_number(row["enrichment"], decimals=1),
        }
        for row in report.get_records("external_categories")
        if row["rank"] <= LISTED_CATEGORY_COUNT
    ]
    return DisplayTable(rows, "external_categories.tsv")
