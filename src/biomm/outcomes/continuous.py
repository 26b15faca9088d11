"""A numeric outcome."""

from collections.abc import Sequence
from typing import Self

import numpy as np
lazy import pandas as pd

from biomm.outcomes.base import MIN_TRAINING_CLASS_SIZE, Calibration, Outcome
from biomm.outcomes.config import OutcomeConfig
from biomm.stats.balancing import BalancingWeights
from biomm.stats.correlation import compute_correlations
from biomm.stats.loss import Loss
from biomm.stats.regression import residualize_columns
from biomm.stats.terms import build_regression_terms
from biomm.utils.errors import InputError, format_examples
lazy from biomm.io.numbers import mask_missing_codes
lazy from biomm.io.tables import normalize_values, parse_numbers
lazy from biomm.outcomes.labels import normalize_config_values

MIN_TRAINING_SAMPLES = 2 * MIN_TRAINING_CLASS_SIZE


class ContinuousOutcome(Outcome):
    name = "continuous"
    loss = Loss.SQUARED

    @classmethod
    def accepts_config(cls, config: OutcomeConfig) -> bool:
        return config.continuous

    @classmethod
    def parse_labels(cls, values: pd.Series, config: OutcomeConfig, source: str) -> pd.Series:
        values = values.mask(normalize_values(values).isin(normalize_config_values(config.exclude)))
        numbers = parse_numbers(values)
        is_non_numeric = values.notna() & numbers.isna()
        if is_non_numeric.any():
            raise InputError(
                f"Column {config.column!r} of {source} has the non-numeric values "
                f"{format_examples(values[is_non_numeric])}. List them under outcome.exclude."
            )
        return mask_missing_codes(numbers)

    @classmethod
    def check_cohorts(
        cls, label_tables: Sequence[pd.DataFrame], configs: Sequence[OutcomeConfig]
    ) -> None:
        table = label_tables[0]
        cls(table["label"].dropna().to_numpy()).check_trainable(table.attrs["source"])

    @classmethod
    def apply_inverse_link(cls, linear_predictor: np.ndarray) -> np.ndarray:
        return linear_predictor

    @classmethod
    def apply_link(cls, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def check_trainable(self, description: str) -> None:
        if not self.is_nonconstant or len(self) < MIN_TRAINING_SAMPLES:
            raise InputError(
                f"{description} has {len(self)} outcomes ({format_examples(self.labels)}). "
                f"Training needs {MIN_TRAINING_SAMPLES}, and not all the same."
            )

    def compute_strata(self) -> np.ndarray:
        return self.labels > np.median(self.labels)

    def compute_balancing_weights(self, design: np.ndarray) -> BalancingWeights:
        """Return unit weights: covariates are controlled by regression instead."""
        terms = build_regression_terms(design, self.labels)
        expected = self.labels - residualize_columns(self.labels, terms)
        return BalancingWeights(np.ones(len(self)), False, expected, terms)

    def compute_discrimination(
        self, scores: np.ndarray, sample_weight: np.ndarray, strata: np.ndarray | None = None
    ) -> float:
        values = np.array([scores[:, 0], self.labels])
        if strata is not None:
            totals = np.bincount(strata, sample_weight)[strata]
            values -= [np.bincount(strata, row * sample_weight)[strata] / totals for row in values]
        return float(compute_correlations(values[:1], values[1], sample_weight[None])[0, 0])

    def compute_errors(self, predictions: np.ndarray) -> np.ndarray:
        return np.square(predictions[:, 0] - self.labels)

    def fit_calibration(self, scores: np.ndarray, sample_weight: np.ndarray) -> Calibration:
        return Calibration(float(np.average(self.labels, weights=sample_weight)), 1.0)

    def draw_permutations(
        self, design: np.ndarray, permutation_count: int, rng: np.random.Generator
    ) -> list[Self]:
        """Permute the residuals of the covariate model (Freedman and Lane 1983)."""
        expected = self.compute_balancing_weights(design).propensity_scores
        return [
            type(self)(expected + rng.permutation(self.labels - expected))
            for _ in range(permutation_count)
        ]
