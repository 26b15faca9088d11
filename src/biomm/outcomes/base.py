"""The interface of outcome types: all that reading and training need to know of one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from biomm.outcomes.config import OutcomeConfig
from biomm.stats.balancing import BalancingWeights
from biomm.stats.loss import Loss

MIN_TRAINING_CLASS_SIZE = 3


class Calibration(NamedTuple):
    """A line from a score on the target's scale to the linear predictor."""

    intercept: float
    slope: float


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The observed outcome of some samples.

    A subclass's further fields, such as class names, are JSON values that training fixes.

    Attributes
    ----------
    labels : ndarray
        Floats without missing values, with the samples on the first axis.
    label_columns : tuple of str
        The columns of a label table that make up `labels`. With one, `labels` has one axis.
    name : str
        The key of the type in `OUTCOME_TYPES`, in the evaluators' registry and in saved files.
    loss : Loss
        What learners minimize on `compute_targets()`.
    """

    labels: np.ndarray

    label_columns: ClassVar[tuple[str, ...]] = ("label",)
    name: ClassVar[str]
    loss: ClassVar[Loss]

    @classmethod
    @abstractmethod
    def accepts_config(cls, config: OutcomeConfig) -> bool:
        """Return whether `config` describes this type."""

    @classmethod
    @abstractmethod
    def parse_labels(cls, values: pd.Series, config: OutcomeConfig, source: str) -> pd.Series:
        """Convert the text of the outcome column to floats, with NaN for a missing outcome."""

    @classmethod
    def parse_columns(cls, table: pd.DataFrame, config: OutcomeConfig, source: str) -> pd.DataFrame:
        """Convert the text of `config.columns`, in that order, to `label_columns`.

        The column `label` is NaN wherever any part of the outcome is missing.
        """
        return cls.parse_labels(table.iloc[:, 0], config, source).to_frame("label")

    @classmethod
    def read_labels(cls, label_table: pd.DataFrame) -> np.ndarray:
        """Return the `labels` of all rows of `label_table`, with NaN where they are missing."""
        labels = label_table[list(cls.label_columns)].to_numpy(float)
        return labels[:, 0] if len(cls.label_columns) == 1 else labels

    @classmethod
    def from_labels(cls, labels: np.ndarray, config: OutcomeConfig) -> Self:
        """Build the outcome of the training samples. `with_labels` derives all others from it."""
        return cls(labels)

    @classmethod
    @abstractmethod
    def check_cohorts(
        cls, label_tables: Sequence[pd.DataFrame], configs: Sequence[OutcomeConfig]
    ) -> None:
        """Raise InputError unless the first cohort can train and the others can be tested.

        A table has the columns `value` and `label_columns`, and its file in `attrs["source"]`.
        """

    @classmethod
    def merge_outputs(cls, predictions: np.ndarray) -> np.ndarray:
        """Reconcile the columns that were predicted for `split_outputs()`."""
        return predictions

    @classmethod
    @abstractmethod
    def apply_inverse_link(cls, linear_predictor: np.ndarray) -> np.ndarray:
        """Map a calibrated linear predictor to a prediction."""

    @classmethod
    @abstractmethod
    def apply_link(cls, predictions: np.ndarray) -> np.ndarray:
        """Map predictions to a finite linear predictor."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_nonconstant(self) -> bool:
        return len(np.unique(self.labels)) > 1

    @property
    def output_names(self) -> Sequence[str]:
        """The class of each column of the predictions; empty if there is one column."""
        return ()

    def get_parameters(self) -> dict[str, Any]:
        """Return the fields other than `labels`."""
        return {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    def with_labels(self, labels: np.ndarray) -> Self:
        return replace(self, labels=labels)

    def select_samples(self, indices: np.ndarray) -> Self:
        return self.with_labels(self.labels[indices])

    def get_objective(self, losses: Collection[Loss]) -> tuple[np.ndarray, Loss]:
        """Return the target and the loss of a single output, for a learner of `losses`."""
        (target,) = self.compute_targets().T
        return target, self.loss

    def split_outputs(self) -> Sequence[Outcome]:
        """Return one single-output outcome for each column of the predictions."""
        return [self]

    def compute_targets(self) -> np.ndarray:
        """Return the learners' targets, of shape (sample_count, output_count)."""
        return self.labels[:, None]

    def compute_target_variances(self) -> np.ndarray | None:
        """Return each sample's variance of the target without an effect; None if all are equal."""
        return None

    def match_base_rate(
        self, sample_weight: np.ndarray, reference: Self, reference_weight: np.ndarray | None = None
    ) -> np.ndarray:
        """Rescale `sample_weight` to mean 1 and the weighted class frequencies of `reference`."""
        return sample_weight / sample_weight.mean()

    @abstractmethod
    def check_trainable(self, description: str) -> None:
        """Raise an InputError that starts with `description` if these samples cannot train."""

    @abstractmethod
    def compute_strata(self) -> np.ndarray:
        """Return the codes by which cross-validation folds are stratified."""

    @abstractmethod
    def compute_balancing_weights(self, design: np.ndarray) -> BalancingWeights:
        """Return weights under which the outcome is independent of the columns of `design`."""

    @abstractmethod
    def compute_discrimination(
        self, scores: np.ndarray, sample_weight: np.ndarray, strata: np.ndarray | None = None
    ) -> float:
        """Return how well `scores`, of shape (sample_count, output_count), rank the outcome.

        With `strata`, which are nonnegative codes, samples are compared only within a stratum.
        """

    @abstractmethod
    def compute_errors(self, predictions: np.ndarray) -> np.ndarray:
        """Return each sample's error under `predictions`, of shape (sample_count, output_count)."""

    @abstractmethod
    def fit_calibration(self, scores: np.ndarray, sample_weight: np.ndarray) -> Calibration:
        """Calibrate centered, out-of-fold least-squares `scores` of shape (sample_count,)."""

    @abstractmethod
    def draw_permutations(
        self, design: np.ndarray, permutation_count: int, rng: np.random.Generator
    ) -> list[Self]:
        """Return outcomes that depend on `design` as this one does, and on nothing else."""
