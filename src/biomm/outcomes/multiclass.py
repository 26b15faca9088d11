"""Three or more classes, labeled by their index. Each is predicted against the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy import pandas as pd

from biomm.outcomes.base import MIN_TRAINING_CLASS_SIZE, Calibration, Outcome
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.config import LabelValues, OutcomeConfig
from biomm.stats.auc import compute_auc
from biomm.stats.balancing import BalancingWeights, compute_class_overlap_weights
from biomm.stats.loss import Loss
from biomm.stats.permutation import permute_classes_conditionally
from biomm.utils.errors import InputError, format_examples
lazy from biomm.io.tables import normalize_values
lazy from biomm.outcomes.labels import normalize_config_values

MIN_CLASS_COUNT = 3
MIN_PROBABILITY = 1e-12  # before normalization: a forest can give every class 0


@dataclass(frozen=True, eq=False)
class MulticlassOutcome(Outcome):
    """One of several classes. The samples need not include all of them.

    Attributes
    ----------
    class_names : sequence of str
        In the order of the labels, which is that of the predictions' columns.
    """

    class_names: Sequence[str]

    name = "multiclass"
    loss = Loss.LOGISTIC

    @classmethod
    def accepts_config(cls, config: OutcomeConfig) -> bool:
        return bool(config.classes)

    @classmethod
    def parse_labels(cls, values: pd.Series, config: OutcomeConfig, source: str) -> pd.Series:
        codes = _encode_classes(config)
        values = normalize_values(values)
        if unlisted := set(values.dropna()) - set(codes) - normalize_config_values(config.exclude):
            raise InputError(
                f"Column {config.column!r} of {source} has the values "
                f"{format_examples(sorted(unlisted))} besides the classes "
                f"{format_examples(map(_format_class_name, config.classes), 20)}. "
                "List each under outcome.classes or outcome.exclude."
            )
        return values.map(codes).astype(float)

    @classmethod
    def from_labels(cls, labels: np.ndarray, config: OutcomeConfig) -> Self:
        return cls(labels, list(map(_format_class_name, config.classes)))

    @classmethod
    def check_cohorts(
        cls, label_tables: Sequence[pd.DataFrame], configs: Sequence[OutcomeConfig]
    ) -> None:
        for cohort_index, (table, config) in enumerate(zip(label_tables, configs, strict=True)):
            source = table.attrs["source"]
            _check_class_order(config, configs[0], source)
            outcome = cls.from_labels(table["label"].dropna().to_numpy(), config)
            if cohort_index == 0:
                outcome.check_trainable(source)
            elif len(outcome) and not outcome.is_nonconstant:
                raise InputError(
                    f"{source} has one class only: {outcome.class_names[outcome.codes[0]]!r}. "
                    "A test cohort needs two."
                )

    @classmethod
    def merge_outputs(cls, predictions: np.ndarray) -> np.ndarray:
        """Normalize the one-against-rest probabilities (Zadrozny and Elkan 2002)."""
        probabilities = predictions.astype(float).clip(MIN_PROBABILITY, 1)
        return probabilities / probabilities.sum(axis=-1, keepdims=True)

    @classmethod
    def apply_inverse_link(cls, linear_predictor: np.ndarray) -> np.ndarray:
        return BinaryOutcome.apply_inverse_link(linear_predictor)

    @classmethod
    def apply_link(cls, predictions: np.ndarray) -> np.ndarray:
        return BinaryOutcome.apply_link(predictions)

    @property
    def output_names(self) -> Sequence[str]:
        return self.class_names

    @property
    def codes(self) -> np.ndarray:
        return self.labels.astype(np.int64)

    def count_classes(self, sample_weight: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.codes, sample_weight, len(self.class_names))

    def split_outputs(self) -> list[BinaryOutcome]:
        return [BinaryOutcome(target.copy()) for target in self.compute_targets().T]

    def compute_targets(self) -> np.ndarray:
        return np.eye(len(self.class_names))[self.codes]

    def match_base_rate(
        self, sample_weight: np.ndarray, reference: Self, reference_weight: np.ndarray | None = None
    ) -> np.ndarray:
        base_rates = reference.count_classes(reference_weight)[self.codes]
        weights = sample_weight * base_rates / self.count_classes(sample_weight)[self.codes]
        return weights / weights.mean()

    def check_trainable(self, description: str) -> None:
        problems = [
            f"{f'only {count}' if count else 'no'} sample{'s' * (count != 1)} of the class {name!r}"
            for name, count in zip(self.class_names, self.count_classes().tolist(), strict=True)
            if count < MIN_TRAINING_CLASS_SIZE
        ]
        if problems:
            raise InputError(
                f"{description} has {' and '.join(problems)}. Training needs "
                f"{MIN_TRAINING_CLASS_SIZE} of each class: merge it with another in a nested list, "
                "or move it from outcome.classes to outcome.exclude."
            )

    def compute_strata(self) -> np.ndarray:
        return self.codes

    def compute_balancing_weights(self, design: np.ndarray) -> BalancingWeights:
        """Balance all classes at once, because the outputs share one vector of weights."""
        return compute_class_overlap_weights(design, self.compute_targets())

    def compute_discrimination(
        self, scores: np.ndarray, sample_weight: np.ndarray, strata: np.ndarray | None = None
    ) -> float:
        """Return the mean one-against-rest AUC of the classes that can be compared."""
        aucs = [
            compute_auc(scores[:, code], self.labels == code, sample_weight, strata)
            for code in self.count_classes().nonzero()[0]
        ]
        return float(np.nanmean(aucs))

    def compute_errors(self, predictions: np.ndarray) -> np.ndarray:
        return (predictions.argmax(axis=1) != self.labels).astype(float)

    def fit_calibration(self, scores: np.ndarray, sample_weight: np.ndarray) -> Calibration:
        raise TypeError("Calibrate each of split_outputs(): one score cannot predict all classes.")

    def draw_permutations(
        self, design: np.ndarray, permutation_count: int, rng: np.random.Generator
    ) -> list[Self]:
        propensity_scores = self.compute_balancing_weights(design).propensity_scores
        permuted = permute_classes_conditionally(
            self.codes, propensity_scores, permutation_count, rng
        )
        return [self.with_labels(labels) for labels in permuted.T.astype(float)]


def _format_class_name(values: LabelValues) -> str:
    return "+".join(map(str, values)) if isinstance(values, tuple) else str(values)


def _encode_classes(config: OutcomeConfig) -> dict[str, float]:
    """Return the label of each normalized spelling in `config.classes`."""
    classes = list(map(normalize_config_values, config.classes))
    if len(classes) < MIN_CLASS_COUNT:
        raise InputError(
            f"outcome.classes needs {MIN_CLASS_COUNT} or more classes, got {len(classes)}: "
            f"{format_examples(map(_format_class_name, config.classes))}. "
            "For two, set outcome.case and outcome.control instead."
        )
    if not all(classes):
        raise InputError(f"Entry {classes.index(set()) + 1} of outcome.classes is empty.")
    counts = Counter(spelling for spellings in classes for spelling in spellings)
    if repeated := sorted(spelling for spelling, count in counts.items() if count > 1):
        raise InputError(
            f"outcome.classes lists {format_examples(repeated)} twice. "
            "Letter case and surrounding spaces are ignored."
        )
    if conflicts := sorted(normalize_config_values(config.exclude) & set(counts)):
        raise InputError(
            f"The outcome value {format_examples(conflicts)} is in both outcome.classes and "
            "outcome.exclude."
        )
    return {
        spelling: float(index) for index, spellings in enumerate(classes) for spelling in spellings
    }


def _check_class_order(config: OutcomeConfig, training_config: OutcomeConfig, source: str) -> None:
    """Require a cohort's own `classes` to correspond to the training cohort's, one to one."""
    codes = _encode_classes(config)
    # Cohorts may number the same classes differently, but a name that moves is a mistake.
    is_reordered = any(
        codes.get(spelling, code) != code
        for spelling, code in _encode_classes(training_config).items()
        if not spelling.isdecimal()
    )
    if is_reordered or len(config.classes) != len(training_config.classes):
        actual, expected = (
            format_examples(map(_format_class_name, item.classes), 20)
            for item in (config, training_config)
        )
        raise InputError(
            f"outcome.classes is {actual} for {source}, and {expected} in training. "
            "List the same classes in the same order, including any that the cohort lacks."
        )
