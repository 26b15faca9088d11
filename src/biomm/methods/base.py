"""The interface of methods, and of the models that they fit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.outcomes.base import Outcome
from biomm.utils.rng import SeedKey

REMARK_SEPARATOR = " | "  # between the remarks of the outputs, if they differ


def _create_empty_array() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class FitDiagnostics:
    """What a fit learned about its training set.

    The categories' arrays are empty for a method that uses none. The shapes are those of one
    output; in a `Model`, each array has a last axis of length `output_count`.

    Attributes
    ----------
    remark : str
        What the fit selected, for the report.
    category_scores : ndarray of shape (category_count, sample_count)
        Out of bag, or out of fold.
    ranking_scores : ndarray of shape (category_count,)
        Higher ranks first.
    category_importances : ndarray of shape (category_count,)
    feature_importances : ndarray of shape (member_count,)
        Within each category, along `Categories.members`.
    out_of_fold_predictions : ndarray of shape (sample_count,)
        Each from a fit without that sample. `combined` learns the score's weight from them.
    """

    remark: str = ""
    category_scores: np.ndarray = field(default_factory=_create_empty_array)
    ranking_scores: np.ndarray = field(default_factory=_create_empty_array)
    category_importances: np.ndarray = field(default_factory=_create_empty_array)
    feature_importances: np.ndarray = field(default_factory=_create_empty_array)
    out_of_fold_predictions: np.ndarray = field(default_factory=_create_empty_array)

    @property
    def has_categories(self) -> bool:
        return bool(self.ranking_scores.size)

    def get_arrays(self) -> dict[str, np.ndarray]:
        return {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    @classmethod
    def stack(cls, outputs: Sequence[FitDiagnostics]) -> FitDiagnostics:
        arrays = {
            name: np.stack([getattr(output, name) for output in outputs], axis=-1)
            for name in outputs[0].get_arrays()
        }
        remarks = [output.remark for output in outputs]
        return cls(
            REMARK_SEPARATOR.join(remarks) if len(set(remarks)) > 1 else remarks[0], **arrays
        )


class OutputModel(ABC):
    """The fitted model of one column of the predictions."""

    diagnostics: FitDiagnostics

    @abstractmethod
    def predict(self, data: Dataset) -> np.ndarray:
        """Return a probability, or a value on the target's scale, for each sample of `data`."""

    def score_categories(self, data: Dataset) -> np.ndarray:
        """Return each category's own scores, of shape (category_count, sample_count)."""
        return np.empty((0, data.sample_count), np.float32)

    def export_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a saved model needs; none if the method cannot be saved."""
        return {}


@dataclass(frozen=True, eq=False)
class Model[Output: OutputModel]:
    """A fitted method.

    Attributes
    ----------
    outputs : sequence of OutputModel
        One for each column of the predictions.
    outcome_type : type of Outcome
    """

    outputs: Sequence[Output]
    outcome_type: type[Outcome]

    @property
    def diagnostics(self) -> FitDiagnostics:
        return FitDiagnostics.stack([output.diagnostics for output in self.outputs])

    def predict(self, data: Dataset) -> np.ndarray:
        """Return predictions of shape (sample_count, output_count)."""
        columns = [output.predict(data) for output in self.outputs]
        return self.outcome_type.merge_outputs(np.column_stack(columns))

    def score_categories(self, data: Dataset) -> np.ndarray:
        """Return scores of shape (category_count, sample_count, output_count)."""
        return np.stack([output.score_categories(data) for output in self.outputs], axis=-1)

    def export_arrays(self) -> dict[str, np.ndarray]:
        """Return the outputs' arrays, named "<output index>/<name>"."""
        return {
            f"{output_index}/{name}": array
            for output_index, output in enumerate(self.outputs)
            for name, array in output.export_arrays().items()
        }


class Method[Output: OutputModel](ABC):
    """A way to predict an outcome. Subclasses are frozen dataclasses of their settings.

    Attributes
    ----------
    config_sections : dict
        The top-level config keys that the method adds: each one's dataclass and description.
    """

    config_sections: ClassVar[dict[str, tuple[type, str]]] = {}

    @classmethod
    @abstractmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        """Return the instances that a StudyConfig asks for, by the name of their learner."""

    def find_conflicts(self, outcome_type: type[Outcome]) -> Iterable[str]:
        """Return a message for each setting that does not apply to `outcome_type`."""
        return ()

    @abstractmethod
    def fit_output(self, training: TrainingSet, categories: Categories, seed: SeedKey) -> Output:
        """Fit a single-output training set, whose target is `training.target`."""

    def fit(self, training: TrainingSet, categories: Categories, seed: SeedKey) -> Model[Output]:
        """Fit every output of `training`.

        Parameters
        ----------
        training : TrainingSet
        categories : Categories
        seed : SeedKey

        Returns
        -------
        Model
        """
        outputs = [self.fit_output(part, categories, seed) for part in training.split_outputs()]
        return Model(outputs, type(training.outcome))
