"""Cases and controls, labeled 1 and 0."""

from collections.abc import Sequence
from typing import Self

import numpy as np
lazy import pandas as pd

from biomm.outcomes.base import MIN_TRAINING_CLASS_SIZE, Calibration, Outcome
from biomm.outcomes.config import OutcomeConfig
from biomm.stats.auc import compute_auc
from biomm.stats.balancing import BalancingWeights, compute_overlap_weights
from biomm.stats.logistic import compute_sigmoid, fit_logistic_line
from biomm.stats.loss import Loss
from biomm.stats.permutation import permute_labels_conditionally
from biomm.utils.errors import InputError, format_examples
lazy from biomm.io.tables import normalize_values
lazy from biomm.outcomes.labels import normalize_config_values

DECISION_THRESHOLD = 0.5
MIN_LINK_PROBABILITY = 1e-4
MAX_RELATIVE_SLOPE = 5  # of the calibration, relative to the slope that least squares implies
MIN_RELATIVE_SCORE_SCALE = 0.01  # scores with less spread are too weak to calibrate


class BinaryOutcome(Outcome):
    name = "binary"
    loss = Loss.LOGISTIC

    @classmethod
    def accepts_config(cls, config: OutcomeConfig) -> bool:
        return config.case not in (None, ()) and not config.time

    @classmethod
    def parse_labels(cls, values: pd.Series, config: OutcomeConfig, source: str) -> pd.Series:
        case = normalize_config_values(config.case)
        control = normalize_config_values(config.control)
        exclude = normalize_config_values(config.exclude)
        if conflicts := (case & control) | (exclude & (case | control)):
            raise InputError(
                f"The outcome value {format_examples(conflicts)} is assigned twice in the config."
            )
        values = normalize_values(values)
        observed = set(values.dropna())
        location = f"Column {config.column!r} of {source}"
        if observed - exclude and not observed & case:
            raise InputError(
                f"{location} has one class only: no sample has the case value "
                f"{format_examples(case)}. It contains {format_examples(sorted(observed))}."
            )
        unassigned = observed - case - control - exclude
        if len(unassigned) > (0 if control else 1):
            raise InputError(
                f"{location} has the values {format_examples(sorted(unassigned))} besides the case "
                f"value {format_examples(case)}. List each under outcome.case, outcome.control or "
                "outcome.exclude."
            )
        codes = dict.fromkeys(control | unassigned, 0.0) | dict.fromkeys(case, 1.0)
        return values.map(codes).astype(float)

    @classmethod
    def check_cohorts(
        cls, label_tables: Sequence[pd.DataFrame], configs: Sequence[OutcomeConfig]
    ) -> None:
        for cohort_index, table in enumerate(label_tables):
            outcome = cls(table["label"].dropna().to_numpy())
            if not outcome.is_nonconstant and (len(outcome) or cohort_index == 0):
                raise InputError(
                    f"{table.attrs['source']} has one class only: {outcome._describe_counts()} "
                    f"({format_examples(table['value'].dropna())}). Each cohort needs both."
                )
            if cohort_index == 0:
                outcome.check_trainable(table.attrs["source"])
        if configs[0].control is None:
            _check_control_values(
                [
                    table
                    for table, config in zip(label_tables, configs, strict=True)
                    if config == configs[0]
                ]
            )

    @classmethod
    def apply_inverse_link(cls, linear_predictor: np.ndarray) -> np.ndarray:
        return compute_sigmoid(linear_predictor)

    @classmethod
    def apply_link(cls, predictions: np.ndarray) -> np.ndarray:
        probabilities = predictions.clip(MIN_LINK_PROBABILITY, 1 - MIN_LINK_PROBABILITY)
        return np.log(probabilities / (1 - probabilities))

    def _describe_counts(self) -> str:
        return f"{self.labels.sum():.0f} cases and {(1 - self.labels).sum():.0f} controls"

    def match_base_rate(
        self, sample_weight: np.ndarray, reference: Self, reference_weight: np.ndarray | None = None
    ) -> np.ndarray:
        base_rate = np.average(reference.labels, weights=reference_weight)
        case_factor = base_rate / (sample_weight @ self.labels)
        control_factor = (1 - base_rate) / (sample_weight @ (1 - self.labels))
        return sample_weight * np.where(self.labels == 1, case_factor, control_factor) * len(self)

    def check_trainable(self, description: str) -> None:
        if min(self.labels.sum(), (1 - self.labels).sum()) < MIN_TRAINING_CLASS_SIZE:
            raise InputError(
                f"{description} has {self._describe_counts()}. "
                f"Training needs {MIN_TRAINING_CLASS_SIZE} of each."
            )

    def compute_strata(self) -> np.ndarray:
        return self.labels == 1

    def compute_balancing_weights(self, design: np.ndarray) -> BalancingWeights:
        return compute_overlap_weights(design, self.labels)

    def compute_discrimination(
        self, scores: np.ndarray, sample_weight: np.ndarray, strata: np.ndarray | None = None
    ) -> float:
        return compute_auc(scores[:, 0], self.labels, sample_weight, strata)

    def compute_errors(self, predictions: np.ndarray) -> np.ndarray:
        return ((predictions[:, 0] > DECISION_THRESHOLD) != self.labels).astype(float)

    def fit_calibration(self, scores: np.ndarray, sample_weight: np.ndarray) -> Calibration:
        base_rate = float(np.average(self.labels, weights=sample_weight))
        implied_slope = 1 / (base_rate * (1 - base_rate))
        line = fit_logistic_line(scores[None], self.labels, sample_weight)
        if line.slope[0] <= 0 or scores.std() < MIN_RELATIVE_SCORE_SCALE * self.labels.std():
            return Calibration(float(np.log(base_rate / (1 - base_rate))), implied_slope)
        slope = min(line.slope[0], MAX_RELATIVE_SLOPE * implied_slope)
        return Calibration(float(line.intercept[0] * slope / line.slope[0]), float(slope))

    def draw_permutations(
        self, design: np.ndarray, permutation_count: int, rng: np.random.Generator
    ) -> list[Self]:
        propensity_scores = self.compute_balancing_weights(design).propensity_scores
        permuted = permute_labels_conditionally(
            self.labels, propensity_scores, permutation_count, rng
        )
        return [type(self)(labels) for labels in permuted.T.astype(float)]


def _check_control_values(label_tables: Sequence[pd.DataFrame]) -> None:
    """Require one control value across the cohorts in which any non-case is a control."""
    controls = {
        table.attrs["source"]: set(table["value"][table["label"] == 0]) for table in label_tables
    }
    if len(set().union(*controls.values())) > 1:
        listing = "; ".join(
            f"{format_examples(values)} in {path}" for path, values in controls.items()
        )
        raise InputError(
            f"The cohorts differ in the outcome value that is not a case: {listing}. "
            "List each under outcome.control or outcome.exclude."
        )
