"""The Methods on the evaluation, and on the tests of categories and features."""

from collections.abc import Iterator

from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.methods import METHODS
from biomm.report.data import ReportData
from biomm.report.formatting import (
    join_words,
)
from biomm.stats.variance import TAIL_PROBABILITY


def describe_performance(report: ReportData) -> Iterator[str]:
    yield from report.presentation.describe_metrics()
    if report.has_rows("decision_curve"):
        yield "Clinical utility was assessed by decision curves (Vickers and Elkin 2006)."
    if report.has_covariates:
        yield report.presentation.adjusted_definition
    if report.is_cross_validated and len(report.training_cohorts) > 1:
        yield "Each metric was computed within the cohorts, and then averaged with weights."
    if report.is_cross_validated:
        yield "Variances were doubled to allow for the dependence between folds."


def describe_thresholds(report: ReportData) -> Iterator[str]:
    if report.has_rows("thresholds"):
        yield (
            "Classification thresholds were fixed on the out-of-fold predictions in training, at "
            "the maximum Youden index and at 90% sensitivity or specificity."
        )


def describe_heterogeneity(report: ReportData) -> Iterator[str]:
    if report.has_rows("meta_analysis"):
        yield (
            "The cohorts' estimates were summarized by random-effects meta-analysis, with "
            "restricted maximum likelihood and the interval of Hartung and Knapp (2001). "
            "Heterogeneity was quantified by τ², I² and Cochran's Q."
        )


def describe_significance(report: ReportData) -> Iterator[str]:
    if report.permutation_count:
        source = "permutations of the test outcomes"
        if report.is_cross_validated:
            source = "refits on permuted outcomes"
        sentence = f"One-sided p-values came from {report.permutation_count:,} {source}"
        if report.has_covariates:
            sentence += ", conditional on the covariates"
            if citation := report.presentation.permutation_citation:
                sentence += f" ({citation})"
        yield f"{sentence}."
    cohort_count = len(report.evaluated_cohorts)
    correction = f", Bonferroni-corrected for {cohort_count} cohorts" if cohort_count > 1 else ""
    yield (
        f"A prediction was significant if its {report.adjusted_metric.noun} exceeded chance at a "
        f"one-sided level of {TAIL_PROBABILITY:.1%}{correction}."
    )
    if sum(not METHODS[item.method].uses_covariates for item in report.predictors) > 2:
        yield "For the secondary methods, that level was divided by their number."
    conditions = {
        report.evaluator.within_batch_metric: "within batches",
        report.evaluator.reestimated_metric: "given covariates re-estimated from the features",
    }
    tested = {item for name in report.evaluated_cohorts for item in report.list_audit_metrics(name)}
    if phrases := [phrase for metric, phrase in conditions.items() if metric in tested]:
        yield f"It also had to be significant {join_words(phrases)}."


def describe_controlled_test(report: ReportData) -> str:
    """Return a sentence on the test behind `controlled_p_value` in associations.tsv.gz."""
    controls = ["batches"] if report.has_rows("batches") else []
    if report.has_covariates:
        controls += ["splines of the covariates", "covariates re-estimated from the features"]
    adjustment = f", adjusted for {join_words(controls)}" if controls else ""
    return f"A second test used the feature's ranks{adjustment}."


def describe_interpretation(report: ReportData) -> Iterator[str]:
    config = report.config
    if report.has_rows("competitive"):
        yield (
            f"Each category's enrichment was tested against {config['competitive']['groupings']:,} "
            "random groupings of the genes and against permuted outcomes, with control of the "
            "family-wise error rate by the maximum statistic (Westfall and Young 1993)."
        )
    elif report.training_cohorts:
        yield "The categories were not tested for enrichment."
    if report.has_rows("associations"):
        model = "a linear mixed model" if config["group"] else "a linear model"
        adjustment = " and the covariates" if report.has_covariates else ""
        yield (
            f"Each feature was regressed on {report.presentation.feature_regressor}{adjustment} in "
            f"{model}. {describe_controlled_test(report)} The false discovery rate (FDR) of the "
            f"larger p-value was controlled at {SIGNIFICANCE_LEVEL} (Benjamini and Hochberg 1995)."
        )
    if report.has_rows("stability"):
        yield (
            f"The stability of ranks was assessed in {report['stability']['resamples'].iloc[0]:,} "
            "half-samples of the training data (Meinshausen and Bühlmann 2010)."
        )
