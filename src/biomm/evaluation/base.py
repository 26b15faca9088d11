"""The interface of evaluators: all that evaluation and the report know of an outcome type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
lazy import pandas as pd

from biomm.data.dataset import TrainingSet
from biomm.outcomes.base import Outcome
from biomm.stats.balancing import BalancingWeights
lazy from biomm.evaluation.cohort import EvaluationCohort

SIGNIFICANCE_LEVEL = 0.05
KEY_COLUMNS = ["method", "learner", "cohort"]


@dataclass(frozen=True)
class Metric:
    """A column of the result tables, and how to present it.

    Attributes
    ----------
    column : str
    label : str
        For a table header or a legend: "Balanced AUC".
    noun : str
        For running text: "balanced AUC", "correlation".
    article : str
        The indefinite article of `noun`.
    null_value : float
        The expected value of an uninformative score; NaN if it depends on the cohort.
    has_interval : bool
        Whether the columns `<column>_low` and `<column>_high` hold a 95% confidence interval.
    higher_is_better : bool
    has_outcome_unit : bool
        Whether its scale is the outcome's, so that it needs significant digits, not decimals.
    """

    column: str
    label: str
    noun: str
    article: str = "a"
    null_value: float = np.nan
    has_interval: bool = False
    higher_is_better: bool = True
    has_outcome_unit: bool = False

    @property
    def noun_phrase(self) -> str:
        return f"{self.article} {self.noun}"

    @property
    def columns(self) -> list[str]:
        """The value's column, followed by those of its interval if it has one."""
        if self.has_interval:
            return [self.column, f"{self.column}_low", f"{self.column}_high"]
        return [self.column]


P_VALUE = Metric("p_value", "p", "p-value", higher_is_better=False)


class Estimate(NamedTuple):
    """A value, with the bounds of its 95% confidence interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None


class NullTest(NamedTuple):
    """An estimate, and its analytic one-sided p-value against the metric's null value."""

    estimate: Estimate
    p_value: float


UNDEFINED_ESTIMATE = Estimate(np.nan, np.nan, np.nan)
UNDEFINED_TEST = NullTest(UNDEFINED_ESTIMATE, np.nan)


class PairedTest(NamedTuple):
    """A candidate's metric minus a reference's, its 95% interval and its two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


class TrainingPredictions(NamedTuple):
    """The training samples' out-of-fold predictions, from which cut-offs are fixed."""

    predictions: np.ndarray  # (sample_count, output_count)
    outcome: Outcome


def flatten_estimates(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    """Return a table row with the columns `<name>`, `<name>_low` and `<name>_high`."""
    return {
        name + suffix: value
        for name, estimate in estimates.items()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
        if value is not None
    }


class Evaluator(ABC):
    """The metrics and statistical tests of one outcome type.

    `predictions` has the shape (sample_count, output_count). Wherever a method takes a `cohort`,
    the samples are the cohort's labeled ones, and their outcome is not constant.

    Attributes
    ----------
    discrimination_metric : Metric
        How well a score ranks the outcome.
    adjusted_metric : Metric
        The same, controlling for the covariates. It is NaN where they cannot be controlled.
    within_batch_metric, reestimated_metric : Metric
        `adjusted_metric` within batches, and with covariates re-estimated from the features.
    effect_metric : Metric
        The effect on the outcome of one standard deviation of a score, given the covariates.
    training_metric : Metric
        The discrimination of one category's out-of-bag scores.
    error_metric : Metric
        The prediction error, for Table 2.
    table_metrics : tuple of Metric
        The columns of the report's metrics table, in order, including `P_VALUE`.
    category_metrics : tuple of Metric
        The columns of `compute_training_metrics`, starting with `training_metric`.
    baseline_comparison, error_comparison : Metric
        The `measure` in comparisons.tsv of a gain over the covariates, and that of Table 2. The
        first is one of `table_metrics`, and higher is better.
    class_labels : mapping of int to str
        The plural name of each label value; empty if the outcome has no classes.
    """

    discrimination_metric: ClassVar[Metric]
    adjusted_metric: ClassVar[Metric]
    within_batch_metric: ClassVar[Metric]
    reestimated_metric: ClassVar[Metric]
    effect_metric: ClassVar[Metric]
    training_metric: ClassVar[Metric]
    error_metric: ClassVar[Metric]
    table_metrics: ClassVar[tuple[Metric, ...]]
    category_metrics: ClassVar[tuple[Metric, ...]]
    baseline_comparison: ClassVar[Metric]
    error_comparison: ClassVar[Metric]
    class_labels: ClassVar[Mapping[int, str]] = {}

    def reduce_outputs(self, predictions: np.ndarray) -> np.ndarray:
        """Return one score a sample. A type with several outputs must override this."""
        return predictions.squeeze(axis=-1)

    def describe_predictions(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, object]:
        """Return the type's own columns of predictions.tsv, for all samples, labeled or not."""
        return {}

    def find_cases(self, outcome: Outcome) -> np.ndarray:
        """Return the mask of cases. Without any, analyses of cases against controls are skipped."""
        return np.zeros(len(outcome), bool)

    def fit_covariate_model(self, outcome: Outcome, design: np.ndarray) -> BalancingWeights:
        """Model `outcome` on the covariates `design`, for `EvaluationCohort.balancing`."""
        return outcome.compute_balancing_weights(design)

    def build_detail_tables(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        training: TrainingPredictions | None,
    ) -> dict[str, pd.DataFrame]:
        """Return one predictor's rows of the type's `DETAIL_TABLES`, without the key columns.

        `training` is None for a predictor without out-of-fold predictions. A table that is
        undefined may be left out.
        """
        return {}

    @abstractmethod
    def describe_outcome(self, outcome: Outcome) -> dict[str, float]:
        """Return the outcome's columns of Table 1. `outcome` may be constant or empty."""

    @abstractmethod
    def compute_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        """Compute one predictor's row of metrics.tsv.

        Parameters
        ----------
        predictions : ndarray of shape (sample_count, output_count)
        cohort : EvaluationCohort

        Returns
        -------
        dict of str to Estimate
            By column, without `adjusted_metric` and those that are undefined in `cohort`.
        """

    @abstractmethod
    def compute_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> float:
        """Return the value of `adjusted_metric` alone."""

    @abstractmethod
    def test_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> NullTest:
        """Estimate and test `adjusted_metric`, within `cohort.batch_codes` if it has any.

        Unlike `compute_adjusted_metric`, it also controls for the steps and interactions of the
        covariates that `predictions` follow: one that is too weak to be selected from the outcome
        can still confound a score that depends on it strongly.
        """

    @abstractmethod
    def estimate_effect(self, predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
        """Return `effect_metric`."""

    @abstractmethod
    def compute_subset_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        """Return the columns of subsets.tsv, which include `discrimination_metric`."""

    @abstractmethod
    def compute_permutation_p_values(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Test whether predictions are associated with the outcome, given the covariates.

        Parameters
        ----------
        predictions : ndarray of shape (predictor_count, sample_count, output_count)
            From models that were fitted without the outcomes of `cohort`.
        cohort : EvaluationCohort
        permutation_count : int
        rng : Generator

        Returns
        -------
        ndarray of shape (predictor_count,)
            One-sided p-values; NaN where the covariates cannot be controlled.
        """

    @abstractmethod
    def compare_predictions(
        self, candidate: np.ndarray, reference: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, PairedTest]:
        """Return paired tests by measure, including `baseline_comparison`, `error_comparison`."""

    @abstractmethod
    def compute_covariate_scores(self, cohort: EvaluationCohort) -> np.ndarray:
        """Return a score for each sample that increases with the outcome its covariates predict."""

    @abstractmethod
    def compute_training_metrics(
        self, category_scores: np.ndarray, training: TrainingSet
    ) -> dict[str, np.ndarray]:
        """Compute `category_metrics` with the training weights.

        Parameters
        ----------
        category_scores : ndarray of shape (category_count, sample_count, output_count)
        training : TrainingSet

        Returns
        -------
        dict of str to ndarray of shape (category_count,)
        """

    @abstractmethod
    def compute_replication(
        self, category_scores: np.ndarray, cohort: EvaluationCohort
    ) -> tuple[np.ndarray, np.ndarray]:
        """Test each category's scores in a test cohort.

        Parameters
        ----------
        category_scores : ndarray of shape (category_count, sample_count, output_count)
        cohort : EvaluationCohort

        Returns
        -------
        values, p_values : ndarray of shape (category_count,)
            `adjusted_metric`, and its one-sided p-value.
        """
