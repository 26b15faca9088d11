"""The first screen's answers for one evaluated cohort. Each headline agrees with its text."""

from collections.abc import Iterator

from biomm.evaluation.answer import Reason
from biomm.evaluation.base import SIGNIFICANCE_LEVEL, Metric
from biomm.methods import METHODS
from biomm.report.data import ReportData, get_predictor
from biomm.report.formatting import (
    Row,
    capitalize_first,
    format_estimate,
    format_number,
    format_p_clause,
    format_with_interval,
    is_missing,
    join_words,
    select_interval,
)
from biomm.report.summary_item import SummaryItem

BASELINE_METHOD = "covariates"
COMBINED_METHOD = "combined"
GAIN_DECIMALS = 3  # a gain is often below 0.01
SIGNIFICANCE_QUESTION = "Is that better than chance?"
GAIN_QUESTION = "What do the omics add to the covariates?"
ANSWERS = {
    reason: SummaryItem(SIGNIFICANCE_QUESTION, answer, conclusion, status)  # type: ignore[arg-type]
    for reason, answer, status, conclusion in [
        (Reason.NONE, "Yes", "positive", ""),
        (Reason.DETERMINED_BY_COVARIATES, "Inconclusive", "warning", ""),
        (Reason.DETERMINED_BY_BATCH, "Inconclusive", "warning", ""),
        (
            Reason.TOO_FEW_PERMUTATIONS,
            "Inconclusive",
            "warning",
            "There are too few permutations or refits for a smaller p-value.",
        ),
        (Reason.CHANCE, "Not significant", "null", ""),
        (
            Reason.MULTIPLE_TESTING,
            "Not significant after correction",
            "null",
            "That is not significant after Bonferroni correction for the number of cohorts.",
        ),
        (
            Reason.BATCH,
            "Possible batch effect",
            "warning",
            "That is not significant within batches, so batch effects can explain the result.",
        ),
        (
            Reason.CONFOUNDING,
            "Possible confounding",
            "warning",
            "That last test is not significant, so measurement error in the covariates can explain "
            "the result.",
        ),
    ]
}
# What the unadjusted estimate may reflect, by the reason why it is not significant.
ALTERNATIVE_EXPLANATIONS = {
    Reason.DETERMINED_BY_COVARIATES: "confounding",
    Reason.CONFOUNDING: "confounding",
    Reason.DETERMINED_BY_BATCH: "batch effects",
    Reason.BATCH: "batch effects",
}


def format_headline(metric: Metric, value: str) -> str:
    separator = " = " if len(metric.label) == 1 else " "  # a symbol, or a name
    return f"{metric.label}{separator}{value}"


def _format_with_unit(report: ReportData, row: Row, metric: Metric) -> str:
    unit = report.presentation.unit if metric.has_outcome_unit else ""
    return f"{format_with_interval(row, metric)} {unit}".strip()


def _describe_further_metrics(report: ReportData, row: Row) -> Iterator[str]:
    metric = report.evaluator.discrimination_metric
    is_residualized = report.has_covariates and report.training_cohorts
    if is_residualized and row[metric.column] < metric.null_value:
        yield "A value below chance can result from regressing the covariates out of the features."
    if report.is_level_unknown(row["cohort"]):
        yield (
            "Only the ranking of the scores can be assessed: a platform or batch shift prevents "
            "their calibration in this cohort."
        )
        return
    clauses = [
        f"{item.noun} {_format_with_unit(report, row, item)}"
        for item in report.presentation.summary_metrics
        if not is_missing(row.get(item.column))
    ]
    if clauses:
        yield f"{capitalize_first('; '.join(clauses))}."


def summarize_performance(report: ReportData, row: Row) -> SummaryItem:
    metric = report.evaluator.discrimination_metric
    item = SummaryItem(
        f"How well does it predict in {report.describe_evaluation(row['cohort'])}?",
        format_headline(metric, format_number(row[metric.column])),
        f"{report.primary_predictor.title}: {metric.noun} {format_with_interval(row, metric)} in "
        f"{row['n']:,} samples, where chance is {metric.null_value:g}. "
        + " ".join(_describe_further_metrics(report, row)),
    )
    item = item._replace(detail=item.detail.strip())
    if explanation := ALTERNATIVE_EXPLANATIONS.get(row["reason"]):
        return item._replace(answer=f"{item.answer}, may reflect {explanation}", status="warning")
    if not row["significant"]:
        return item._replace(answer=f"{item.answer}, not significant", status="null")
    return item


def _describe_tests(report: ReportData, row: Row) -> Iterator[str]:
    """Yield the sentences that support the answer in `row["reason"]`."""
    evaluator = report.evaluator
    metric = report.adjusted_metric
    unadjusted_noun = evaluator.discrimination_metric.noun
    batch_names = join_words(report.list_batches(row["cohort"], report["batches"]))
    if row["reason"] == Reason.DETERMINED_BY_COVARIATES:
        yield f"The covariates almost determine the outcome, so the {metric.noun} is undefined."
        yield f"The {unadjusted_noun} may be due to the covariates alone."
        return
    if row["reason"] == Reason.DETERMINED_BY_BATCH:
        yield f"Too few samples that share their {batch_names} differ in the outcome."
        yield f"The {unadjusted_noun} may be due to the batches alone."
        return
    opening = "No covariates were given. The"
    if report.has_covariates:
        opening = "Adjusted for the covariates, the"
    test = "permutation test, " if report.permutation_count else ""
    yield (
        f"{opening} {metric.noun} is {format_with_interval(row, metric)}; "
        f"{test}{format_p_clause(row['p_value'])}."
    )
    if row["reason"] == Reason.CHANCE and row["p_value"] <= SIGNIFICANCE_LEVEL:
        yield (
            f"That p-value is one-sided. Significance also requires a two-sided 95% confidence "
            f"interval above {metric.null_value:g}."
        )
    if not is_missing(row.get(evaluator.within_batch_metric.column)):
        estimate = format_with_interval(row, evaluator.within_batch_metric)
        yield f"Within batches ({batch_names}), it is {estimate}."
    if row["reason"] == Reason.BATCH:
        return
    if not is_missing(row.get(evaluator.reestimated_metric.column)):
        estimate = format_with_interval(row, evaluator.reestimated_metric)
        yield f"With the covariates also re-estimated from the features, it is {estimate}."
    elif row["reason"] == Reason.CONFOUNDING:
        yield "Re-estimated from the features, the covariates almost determine the outcome."


def list_significant_secondary_rows(report: ReportData, cohort: str) -> list[Row]:
    return [
        row
        for row in report.get_ordered_records("metrics")
        if row["cohort"] == cohort
        and row["significant"]
        and get_predictor(row) != report.primary_predictor
        and not METHODS[row["method"]].uses_covariates
    ]


def summarize_significance(report: ReportData, row: Row) -> SummaryItem:
    item = ANSWERS[row["reason"]]
    sentences = [*_describe_tests(report, row), item.detail]
    if others := list_significant_secondary_rows(report, row["cohort"]):
        titles = "; ".join(get_predictor(other).title for other in others)
        if row["significant"]:
            sentences.append(f"Also significant: {titles}.")
        else:
            item = item._replace(answer=f"Primary method: {item.answer.lower()}")
            sentences.append(f"Significant secondary methods: {titles}.")
    return item._replace(detail=" ".join(filter(None, sentences)))


def find_gain(report: ReportData, cohort: str) -> Row | None:
    """Return the `difference` that the score makes to the covariates, with both models' rows."""
    predictors = {predictor.method: predictor for predictor in report.predictors}
    if COMBINED_METHOD not in predictors:
        return None
    comparisons = report.select_rows("comparisons", predictors[COMBINED_METHOD], cohort)
    is_selected = comparisons["measure"] == report.evaluator.baseline_comparison.column
    return {
        **select_interval(comparisons[is_selected].iloc[0].to_dict(), "difference"),
        "baseline": report.get_metrics_row(cohort, predictors[BASELINE_METHOD]),
        "combined": report.get_metrics_row(cohort, predictors[COMBINED_METHOD]),
    }


def format_gain(gain: Row) -> str:
    return format_estimate(gain, "difference", GAIN_DECIMALS, interval_label="95% CI")


def summarize_gain(report: ReportData, row: Row) -> SummaryItem | None:
    gain = find_gain(report, row["cohort"])
    if gain is None:
        return None
    metric = report.evaluator.baseline_comparison
    baseline, combined = (
        format_number(gain[model][metric.column], GAIN_DECIMALS)
        for model in ("baseline", "combined")
    )
    sentences = [
        f"The {metric.noun} is {baseline} with the covariates alone, and {combined} with the "
        f"covariates and the score: a difference of {format_gain(gain)}."
    ]
    if gain["baseline"][metric.column] < 0:
        sentences.append(
            "The covariates alone predict worse than the cohort's mean, which enlarges it."
        )
    effect = report.evaluator.effect_metric
    if not is_missing(row.get(effect.column)):
        sentences.append(
            f"Adjusted for the covariates, the {effect.noun} per "
            f"standard deviation of the score is {_format_with_unit(report, row, effect)}."
        )
    if gain["combined"]["significant"]:
        # Both values, because a difference alone is inflated by a baseline below chance.
        answer = f"{metric.label} from {baseline} to {combined}"
        return SummaryItem(GAIN_QUESTION, answer, " ".join(sentences), "positive")
    answer = "No significant gain"
    if gain["difference_low"] > 0:
        answer = "No gain established"
        sentences.append("The difference does not count, as the score itself is not significant.")
    elif row["significant"]:
        sentences.append(
            f"The score is associated with the outcome, but its gain in {metric.noun} is uncertain."
        )
    return SummaryItem(GAIN_QUESTION, answer, " ".join(sentences), "null")


def summarize_cohort(report: ReportData, cohort: str) -> list[SummaryItem]:
    """Return the primary predictor's performance, significance and gain in `cohort`."""
    row = report.get_metrics_row(cohort)
    items = [summarize_performance(report, row), summarize_significance(report, row)]
    if gain := summarize_gain(report, row):
        items.append(gain)
    return items
