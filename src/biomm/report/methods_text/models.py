"""The Methods on each prediction method."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from biomm.learners import LEARNERS
from biomm.methods import METHODS
from biomm.report.data import ReportData
from biomm.report.formatting import (
    format_count,
    join_words,
    quote_name,
)
from biomm.report.methods_text.design import describe_folds

type Config = Mapping[str, Any]


def _describe_filter(section: Config | None, inputs: str) -> Iterator[str]:
    if not section:
        return
    test_name = section["test"].replace("_", "-")
    sentence = f"Within each fit, {inputs} were filtered by a {test_name} test"
    if section["p"] < 1:
        criterion = "a false-discovery rate" if section["fdr"] else "p"
        sentence += f" at {criterion} ≤ {section['p']}"
    if section["top"]:
        sentence += f", keeping at most {section['top']}"
    yield f"{sentence}."


def _describe_biomm(config: Config) -> Iterator[str]:
    stage1 = config["stage1"]
    learners = join_words(LEARNERS[name].title for name in config["learners"])
    if stage1["resampling"] == "bootstrap":
        resampling = f"on {stage1['bootstraps']} bootstrap samples"
    else:
        resampling = f"in {describe_folds(stage1)}"
    if "forest" in config["learners"]:
        resampling += f", with {stage1['trees']} trees per forest (Breiman 2001)"
    yield (
        f"In BioMM (Chen and Schwarz 2017), each category was modeled by {learners} {resampling}."
    )
    yield from _describe_filter(stage1["filter"], "features")
    stage2 = config["stage2"]
    learner = LEARNERS[stage2["learner"]].title
    if stage2["learner"] == "forest":
        learner += f" of {stage2['trees']} trees"
    yield (
        "The averaged held-out scores that correlated positively with the outcome entered a "
        f"second-stage {learner}, averaged over {stage2['repeats']} fits."
    )
    yield from _describe_filter(stage2["filter"], "scores")


def _describe_conventional(config: Config) -> Iterator[str]:
    sizes = join_words(map(format_count, config["conventional"]["sizes"]))
    yield (
        "The conventional method ignored the categories: it fitted the same learners to the "
        f"features most correlated with the outcome, whose number was chosen among {sizes} by the "
        "out-of-bag error."
    )


def _describe_stacked(config: Config) -> Iterator[str]:
    yield (
        "The stacked method combined five ridge regressions by stacking (Wolpert 1992). Their "
        "prior variances were equal for all features, increased with each feature's association "
        "with the outcome (two priors), or increased with that of its categories (two priors)."
    )
    if config["annotation"]["feature_priors"]:
        yield (
            "External evidence on the features entered as the prior variances of further base "
            "models and, if signed, as the weights of scores."
        )
    yield (
        "The priors were re-estimated in each inner cross-validation fold. The out-of-fold "
        "predictions weighted the penalties and, by non-negative least squares shrunk toward fixed "
        "weights, the base models. Products of the categories' principal components were added if "
        "they predicted held-out residuals, and the sum was calibrated on out-of-fold scores."
    )


# A method without an entry is named by its title.
METHOD_DESCRIPTIONS: dict[str, Callable[[Config], Iterator[str]]] = {
    "biomm": _describe_biomm,
    "conventional": _describe_conventional,
    "stacked": _describe_stacked,
}


def describe_models(report: ReportData) -> Iterator[str]:
    config = report.config
    for name in sorted(config["methods"], key=lambda name: METHODS[name].priority):
        if name in METHOD_DESCRIPTIONS:
            yield from METHOD_DESCRIPTIONS[name](config)
        else:
            yield f"We fitted the method {METHODS[name].title}."
    if report.training_cohorts:
        yield report.presentation.fitting_note
    if report.training_cohorts and report.has_covariates:
        yield (
            f"To measure the added value of the features, an unpenalized "
            f"{report.presentation.regression_name} on the covariates was compared with one that "
            "also included the primary method's out-of-fold score."
        )
    if report.has_rows("external_coverage"):
        names = join_words(map(quote_name, report["external_coverage"]["learner"].unique()))
        yield (
            f"The published weights of {names} were applied to the unadjusted features, without "
            "refitting or recalibration."
        )
    if sum(not METHODS[item.method].uses_covariates for item in report.predictors) > 1:
        yield (
            f"The primary method ({report.primary_predictor.title}) was fixed in the "
            "configuration, independently of the results."
        )


def describe_balancing(report: ReportData) -> Iterator[str]:
    is_requested = report.config["adjust"]["balance"] and report.training_cohorts
    is_skipped = report.count_qc_records("balancing_skipped")
    if (
        is_requested
        and report.has_covariates
        and report.presentation.has_classes
        and not is_skipped
    ):
        yield "Overlap weights balanced the covariates between the outcome groups in training."
