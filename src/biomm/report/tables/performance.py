"""The tables of predictive performance."""

from collections.abc import Sequence

from biomm.evaluation.base import P_VALUE, Metric
from biomm.learners import LEARNERS
from biomm.methods import METHODS
from biomm.report.data import ReportData, get_predictor
from biomm.report.formatting import (
    MISSING_TEXT,
    capitalize_first,
    format_count,
    format_estimate,
    format_flag,
    format_metric,
    format_number,
    format_p_value,
    format_percent,
    is_missing,
    select_interval,
)
from biomm.report.tables import DisplayTable, get_class_field

TABLE2_METHODS = ("conventional", "biomm")
# By the column `rule` of thresholds.tsv.
THRESHOLD_RULES = {
    "youden": "Maximum Youden index",
    "sensitivity_90": "90% sensitivity",
    "specificity_90": "90% specificity",
}
THRESHOLD_METRICS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
}


def _format_method_rows(
    report: ReportData, cohort: str, metrics: Sequence[Metric]
) -> list[dict[str, str]]:
    return [
        {"Method": item.title}
        | {
            metric.label: format_metric(report.get_metrics_row(cohort, item), metric)
            for metric in metrics
        }
        for item in report.predictors
    ]


def format_discrimination_table(report: ReportData, cohort: str) -> DisplayTable:
    metrics = [report.evaluator.discrimination_metric]
    if report.has_covariates:
        metrics.append(report.adjusted_metric)
    rows = _format_method_rows(report, cohort, [*metrics, P_VALUE])
    for fields, predictor in zip(rows, report.predictors, strict=True):
        fields["Significant"] = format_flag(
            report.get_metrics_row(cohort, predictor)["significant"]
        )
        if METHODS[predictor.method].is_baseline:
            fields["Significant"] = "not tested"
    return DisplayTable(rows, "metrics.tsv")


def format_further_metrics_table(report: ReportData, cohort: str) -> DisplayTable:
    """Show the evaluator's `table_metrics` that `format_discrimination_table` leaves out."""
    evaluator = report.evaluator
    shown = (evaluator.discrimination_metric, evaluator.adjusted_metric, P_VALUE)
    metrics = [metric for metric in evaluator.table_metrics if metric not in shown]
    return DisplayTable(_format_method_rows(report, cohort, metrics), "metrics.tsv")


def format_class_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Cohort": row["cohort"],
            **get_class_field(row),
            "Samples": format_count(row["n"]),
            "AUC": format_estimate(row, "auc"),
            "Balanced AUC": format_estimate(row, "balanced_auc")
            if report.has_covariates
            else MISSING_TEXT,
            "Sensitivity": format_estimate(row, "sensitivity"),
            "Specificity": format_estimate(row, "specificity"),
            "PPV": format_estimate(row, "precision"),
        }
        for row in report.select_rows("classes").to_dict("records")
    ]
    return DisplayTable(rows, "classes.tsv has all methods")


def format_threshold_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Cohort": row["cohort"],
            "Rule in training": THRESHOLD_RULES[row["rule"]],
            "Threshold": format_number(row["threshold"], decimals=3),
            **{label: format_estimate(row, name) for name, label in THRESHOLD_METRICS.items()},
        }
        for row in report.select_rows("thresholds").to_dict("records")
    ]
    return DisplayTable(rows, "thresholds.tsv has all methods")


def format_meta_analysis_table(report: ReportData) -> DisplayTable:
    """Show each predictor's summary of the metric that decides significance."""
    metric = report.adjusted_metric
    rows = [
        {
            "Method": get_predictor(row).title,
            "Cohorts": format_count(row["cohorts"]),
            metric.label: format_estimate(select_interval(row, "estimate"), "estimate"),
            "95% prediction interval": _format_range(row["prediction_low"], row["prediction_high"]),
            "I²": format_percent(row["i2"]),
            f"τ² ({row['scale'].replace('fisher_z', 'Fisher z')} scale)": format_number(
                row["tau2"], 3
            ),
            "Cochran's Q, p": format_p_value(row["q_p_value"]),
        }
        for row in report.get_ordered_records("meta_analysis")
        if row["metric"] == metric.column
    ]
    return DisplayTable(rows, "meta_analysis.tsv has further metrics")


def _format_range(low: float, high: float) -> str:
    return MISSING_TEXT if is_missing(low) else f"{format_number(low)} to {format_number(high)}"


def format_table2(report: ReportData) -> DisplayTable:
    """Return no rows unless BioMM can be compared with the conventional arm or the paper."""
    error_column = report.evaluator.error_metric.column
    has_published = bool(report.config["evaluate"]["published"])
    rows = []
    if has_published or "conventional" in report.config["methods"]:
        for row in report.get_records("table2"):
            fields = {
                "Cohort": row["cohort"],
                "Learner": capitalize_first(LEARNERS[row["learner"]].title),
            }
            for method in TABLE2_METHODS:
                column = f"{method}_{error_column}"
                fields[METHODS[method].title] = format_estimate(row, column, decimals=3)
            fields["p, paired test"] = format_p_value(row["p_value"])
            if has_published:
                for method in TABLE2_METHODS:
                    error = row.get(f"published_{method}_error")
                    fields[f"Published: {METHODS[method].title}"] = format_number(error, decimals=3)
            rows.append(fields)
    return DisplayTable(rows, "table2.tsv, comparisons.tsv")
