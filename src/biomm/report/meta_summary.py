"""The first screen's answers over several held-out cohorts."""

from biomm.evaluation.base import Metric
from biomm.report.cohort_summary import (
    ALTERNATIVE_EXPLANATIONS,
    ANSWERS,
    GAIN_QUESTION,
    SIGNIFICANCE_QUESTION,
    find_gain,
    format_gain,
    format_headline,
    list_significant_secondary_rows,
)
from biomm.report.data import ReportData
from biomm.report.formatting import (
    Row,
    format_metric,
    format_number,
    format_p_clause,
    format_percent,
    format_with_interval,
    is_missing,
    quote_name,
    select_interval,
)
from biomm.report.summary_item import SummaryItem


def find_pooled_estimate(report: ReportData, metric: Metric) -> Row | None:
    """Return the primary predictor's row of meta_analysis.tsv, with the columns of `metric`."""
    for row in report.select_rows("meta_analysis").to_dict("records"):
        if row["metric"] == metric.column and not is_missing(row["estimate"]):
            return {**row, **select_interval(row | {metric.column: row["estimate"]}, metric.column)}
    return None


def describe_heterogeneity(pooled: Row) -> str:
    return (
        f"I² = {format_percent(pooled['i2'])}, Cochran's Q {format_p_clause(pooled['q_p_value'])}"
    )


def describe_pooled_estimate(report: ReportData, metric: Metric) -> str:
    """Return a sentence on the random-effects summary, or an empty string if there is none."""
    pooled = find_pooled_estimate(report, metric)
    if pooled is None:
        return ""
    sentence = (
        f"The random-effects summary of the {metric.noun} is "
        f"{format_with_interval(pooled, metric)}; {describe_heterogeneity(pooled)}."
    )
    if pooled["cohorts"] == 2:
        sentence += " With two cohorts, that interval has one degree of freedom and is very wide."
    return sentence


def _summarize_performance(report: ReportData, rows: list[Row]) -> SummaryItem:
    metric = report.evaluator.discrimination_metric
    values = [row[metric.column] for row in rows]
    detail = (
        f"{report.primary_predictor.title}: the range over the cohorts, which have "
        f"{sum(row['n'] for row in rows):,} samples. Chance is {metric.null_value:g}."
    )
    detail = f"{detail} {describe_pooled_estimate(report, metric)}".strip()
    item = SummaryItem(
        f"How well does it predict in {len(rows)} {report.evaluation_role} cohorts?",
        format_headline(metric, f"{format_number(min(values))} to {format_number(max(values))}"),
        detail,
    )
    if any(row["significant"] for row in rows):
        return item
    for row in rows:
        if explanation := ALTERNATIVE_EXPLANATIONS.get(row["reason"]):
            answer = f"{item.answer}, may reflect {explanation}"
            return item._replace(answer=answer, status="warning")
    return item._replace(answer=f"{item.answer}, not significant", status="null")


def _summarize_significance(report: ReportData, rows: list[Row]) -> SummaryItem:
    metric = report.adjusted_metric
    results = [
        f"{quote_name(row['cohort'])} {format_metric(row, metric)}, "
        + ("significant" if row["significant"] else ANSWERS[row["reason"]].answer.lower())
        for row in rows
    ]
    detail = (
        f"The {metric.noun} (95% CI), tested with Bonferroni correction for {len(rows)} cohorts: "
        f"{'; '.join(results)}."
    )
    if count := sum(row["significant"] for row in rows):
        answer = f"Yes, in {count} of {len(rows)} cohorts"
        return SummaryItem(SIGNIFICANCE_QUESTION, answer, detail, "positive")
    answer = "Not significant in any cohort"
    if any(list_significant_secondary_rows(report, row["cohort"]) for row in rows):
        answer = f"Primary method: {answer.lower()}"
    return SummaryItem(SIGNIFICANCE_QUESTION, answer, detail, "null")


def _summarize_gain(report: ReportData) -> SummaryItem | None:
    gains = {name: gain for name in report.evaluated_cohorts if (gain := find_gain(report, name))}
    if not gains:
        return None
    results = "; ".join(f"{quote_name(name)} {format_gain(gain)}" for name, gain in gains.items())
    detail = (
        f"The difference in {report.evaluator.baseline_comparison.noun} when the score is added to "
        f"the covariates: {results}. A gain counts only where the score itself is significant."
    )
    if count := sum(gain["combined"]["significant"] for gain in gains.values()):
        answer = f"A gain in {count} of {len(gains)} cohorts"
        return SummaryItem(GAIN_QUESTION, answer, detail, "positive")
    is_any_positive = any(gain["difference_low"] > 0 for gain in gains.values())
    answer = "No gain established" if is_any_positive else "No significant gain"
    return SummaryItem(GAIN_QUESTION, answer, detail, "null")


def summarize_cohorts(report: ReportData) -> list[SummaryItem]:
    """Return the primary predictor's performance, significance and gain over all cohorts."""
    rows = list(map(report.get_metrics_row, report.evaluated_cohorts))
    items = [_summarize_performance(report, rows), _summarize_significance(report, rows)]
    if gain := _summarize_gain(report):
        items.append(gain)
    return items
