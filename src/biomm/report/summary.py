"""The report's first screen and the terminal summary. A null result must read as one.

It needs only the result tables, and imports no plotting library.
"""

from collections.abc import Iterable

from biomm.report.category_summary import summarize_categories
from biomm.report.cohort_summary import list_significant_secondary_rows, summarize_cohort
from biomm.report.data import LEVEL_UNKNOWN_CODE, ReportData, get_predictor
from biomm.report.formatting import (
    capitalize_first,
    format_percent,
    format_quantity,
    format_with_interval,
    join_words,
    quote_name,
)
from biomm.report.meta_summary import summarize_cohorts
from biomm.report.summary_item import SummaryItem

MIN_WEIGHT_COVERAGE = 0.9  # of an external score, below which the first screen warns
# The QC codes that the first screen shows. `{reason}` is a record's own sentence, and
# `{cohorts}` a prefix that names the cohorts with that warning.
QC_WARNINGS = {
    LEVEL_UNKNOWN_CODE: "{cohorts}The mean difference from the training data cannot be separated "
    "from a platform or batch effect, so the scores rank the samples but are not calibrated.",
    "covariate_mismatch": "{cohorts}{reason}",
    "near_duplicates": "{cohorts}{reason}",
    "pcs_carry_outcome": "{cohorts}{reason}",
    "balancing_skipped": "Training was not balanced, because the outcome groups barely overlap in "
    "their covariates.",
    "sex_mismatch": "The recorded sex of {samples} differs from that inferred from the X "
    "chromosome, which may indicate a sample mix-up.",
}


def format_title(report: ReportData) -> str:
    if report.training_cohorts:
        return f"Prediction of {report.presentation.name}"
    return f"External validation of scores for {report.presentation.name}"


def build_summary(report: ReportData) -> list[SummaryItem]:
    """Word the first screen's answers for the primary predictor, as `significant` decides them.

    Parameters
    ----------
    report : ReportData
        With the tables metrics, batches, comparisons, notes, and those of the categories.

    Returns
    -------
    list of SummaryItem
        Those of the evaluated cohorts, then of any without outcomes, then of the categories.
    """
    match report.evaluated_cohorts:
        case []:
            items = []
        case [cohort]:
            items = summarize_cohort(report, cohort)
        case _:
            items = summarize_cohorts(report)
    metrics = report.select_rows("metrics")
    items += [
        SummaryItem(
            f"How well does it predict in {report.describe_evaluation(cohort)}?",
            "Not evaluated",
            "It has no outcomes. Its scores are in predictions.tsv.",
        )
        for cohort in metrics["cohort"]
        if cohort not in report.evaluated_cohorts
    ]
    if item := summarize_categories(report, bool(metrics["significant"].any())):
        items.append(item)
    return items


def build_secondary_predictor_warnings(report: ReportData) -> list[str]:
    """Name the predictors that are significant where the primary one is not."""
    metric = report.adjusted_metric
    warnings = []
    for cohort in report.evaluated_cohorts:
        descriptions = [
            f"{get_predictor(row).title}, {format_with_interval(row, metric)}"
            for row in list_significant_secondary_rows(report, cohort)
        ]
        if descriptions and not report.get_metrics_row(cohort)["significant"]:
            warnings.append(
                f"The summary describes the prespecified primary method, "
                f"{report.primary_predictor.title}. In {report.describe_evaluation(cohort)}, "
                f"these secondary methods have a significant {metric.noun}, after correction for "
                f"their number: {'; '.join(descriptions)}."
            )
    return warnings


def _format_cohort_prefix(cohorts: Iterable[str]) -> str:
    names = [quote_name(name) for name in cohorts if name]
    return f"{'Cohorts' if names[1:] else 'Cohort'} {join_words(names)}: " if names else ""


def _build_qc_warnings(report: ReportData) -> list[str]:
    """Return one warning for each distinct text, however many cohorts it concerns."""
    notes = report["notes"]
    warnings = []
    for code, template in QC_WARNINGS.items():
        records = notes[notes["code"] == code]
        samples = format_quantity(len(records), "sample")
        for _, rows in records.groupby("reason" if "{reason}" in template else "code", sort=False):
            cohorts = _format_cohort_prefix(rows["cohort"].unique())
            text = template.format(cohorts=cohorts, reason=rows["reason"].iloc[0], samples=samples)
            warnings.append(capitalize_first(text))
    return warnings


def _build_coverage_warnings(report: ReportData) -> list[str]:
    return [
        f"Cohort {quote_name(row['cohort'])} has {row['present_count']:,} of the "
        f"{row['feature_count']:,} features of the score {quote_name(row['learner'])}, with "
        f"{format_percent(row['weight_coverage'])} of its weight. The rest were imputed, so these "
        "results do not describe the complete score."
        for row in report.get_records("external_coverage")
        if row["weight_coverage"] < MIN_WEIGHT_COVERAGE
    ]


def build_warnings(report: ReportData) -> list[str]:
    """Return the first screen's warnings, from the tables metrics, batches, leaks and notes."""
    warnings = build_secondary_predictor_warnings(report)
    for cohort, rows in report.select_flagged("batches").groupby("cohort"):
        warnings.append(
            f"In cohort {quote_name(cohort)}, the outcome is associated with "
            f"{join_words(rows['batch'])}, so a score can reflect batch effects."
        )
    for cohort, rows in report.select_flagged("leaks").groupby("cohort"):
        titles = dict.fromkeys(get_predictor(row).title for row in rows.to_dict("records"))
        warnings.append(
            f"In cohort {quote_name(cohort)}, these scores show residual confounding, so report "
            f"their {report.evaluator.adjusted_metric.noun} and not the unadjusted "
            f"{report.evaluator.discrimination_metric.noun}: {'; '.join(titles)}."
        )
    return warnings + _build_coverage_warnings(report) + _build_qc_warnings(report)


def format_summary(report: ReportData, page_path: str) -> str:
    """Format the first screen for the terminal."""
    title = report.config["name"]
    if report.simulated:
        title += " (simulated data)"
    lines = ["", f"{title}: {format_title(report)}"]
    for item in build_summary(report):
        lines += [f"  {item.question} {item.answer}.", f"    {item.detail}"]
    lines += [f"  Warning: {warning}" for warning in build_warnings(report)]
    return "\n".join([*lines, f"Report: {page_path}", ""])
