"""The covariates together with another method's score, which shows what the omics add."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.matrix import ArrayMatrix
from biomm.methods.base import FitDiagnostics, Method, Model, OutputModel
from biomm.methods.covariates import TermModel
from biomm.methods.results import MethodResult
from biomm.preprocessing.split_data import SplitData
from biomm.stats.grouped import center_within_groups
from biomm.utils.rng import SeedKey


def _stack_terms(data: Dataset, score_rows: np.ndarray) -> np.ndarray:
    return np.vstack([data.covariates.T, data.features.read(score_rows)])


@dataclass(frozen=True, eq=False)
class CombinedModel(OutputModel):
    score_rows: np.ndarray
    term_model: TermModel
    diagnostics: FitDiagnostics = field(default_factory=FitDiagnostics)

    def predict(self, data: Dataset) -> np.ndarray:
        return self.term_model.predict(_stack_terms(data, self.score_rows))


def _fit_scores(training: TrainingSet, score_rows: np.ndarray) -> CombinedModel:
    """Leave out a score whose coefficient is negative: out of fold, that is an artifact."""
    model = TermModel.fit(_stack_terms(training.data, score_rows), training)
    is_positive = model.linear_fit.coefficients[-len(score_rows) :] > 0
    if not is_positive.all():
        score_rows = score_rows[is_positive]
        model = TermModel.fit(_stack_terms(training.data, score_rows), training)
    remark = "" if len(score_rows) else "the score added nothing in training, and was left out"
    return CombinedModel(score_rows, model, FitDiagnostics(remark))


@dataclass(frozen=True)
class Combined(Method[CombinedModel]):
    """Its features are scores, from `replace_features_with_scores`. No term is penalized."""

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {"logit": cls()} if config.adjust.covariates else {}

    def fit(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> Model[CombinedModel]:
        """With several outputs, fit each on its own score."""
        parts = training.split_outputs()
        score_rows = np.array_split(np.arange(training.features.feature_count), len(parts))
        return Model(list(map(_fit_scores, parts, score_rows, strict=True)), type(training.outcome))

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> CombinedModel:
        return _fit_scores(training, np.arange(training.features.feature_count))


def replace_features_with_scores(
    splits: Sequence[SplitData], result: MethodResult
) -> list[SplitData]:
    """Return `splits` with the predictions of `result`, out of fold in training, as features."""
    replaced = []
    for data, predictions in zip(splits, result.split_predictions, strict=True):
        outcome = data.training.outcome
        codes = np.concatenate([data.training.data.cohort_codes, data.test.cohort_codes])
        # Out-of-fold columns come from separate outputs; the test samples' are already merged.
        scores = outcome.apply_link(outcome.merge_outputs(predictions[: len(codes)]))
        scores = center_within_groups(scores, codes, data.training.sample_count).T
        training_scores, test_scores = np.hsplit(scores, [data.training.sample_count])
        training_data = replace(data.training.data, features=ArrayMatrix(training_scores))
        replaced.append(
            SplitData(
                data.split,
                replace(data.training, data=training_data),
                replace(data.test, features=ArrayMatrix(test_scores)),
                ArrayMatrix(scores),
            )
        )
    return replaced
