"""Turn an external score into predictions. Its ranking of the samples is never changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.matrix import ArrayMatrix
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.methods.covariates import CovariateBaseline
from biomm.methods.external.config import ExternalScoreConfig
from biomm.methods.results import MethodResult, SplitScores, collect_result
from biomm.outcomes.base import Outcome
from biomm.preprocessing.split_data import SplitData
from biomm.stats.grouped import center_within_groups
from biomm.utils.errors import InputError
from biomm.utils.rng import SeedKey

UNCALIBRATED_REMARK = "only its ranking is evaluated"


def _use_features_as_terms(data: Dataset) -> Dataset:
    return replace(data, covariates=data.features.read(slice(None)).T)


@dataclass(frozen=True, eq=False)
class RecalibratedModel(OutputModel):
    regression: OutputModel
    diagnostics: FitDiagnostics = field(default_factory=FitDiagnostics)

    def predict(self, data: Dataset) -> np.ndarray:
        return self.regression.predict(_use_features_as_terms(data))


@dataclass(frozen=True)
class External(Method[RecalibratedModel]):
    """Its features are an external score, on which `fit` regresses the outcome."""

    config: ExternalScoreConfig

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {name: cls(section) for name, section in config.external_scores.items()}

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> RecalibratedModel:
        """Fit the slope within cohorts, whose means differ by batch."""
        data = _use_features_as_terms(training.data)
        scores = data.covariates.astype(float)
        centered = center_within_groups(scores, data.cohort_codes) + scores.mean(axis=0)
        training = replace(training, data=replace(data, covariates=centered))
        return RecalibratedModel(CovariateBaseline().fit_output(training, categories, seed))


class StudyScores(NamedTuple):
    """An external score in all samples of a study."""

    scores: np.ndarray  # samples x outputs; higher means a case, a higher value or a higher risk
    is_linear_predictor: bool  # whether the outcome's inverse link makes it a prediction


def _list_sample_indices(data: SplitData) -> np.ndarray:
    return np.concatenate([data.split.train_indices, data.split.test_indices])


def _recalibrate(method: External, scores: np.ndarray, data: SplitData) -> np.ndarray:
    """Return the predictions of the split's training samples, followed by its test samples."""
    matrix = ArrayMatrix((scores - scores[data.split.train_indices].mean(axis=0)).T)
    training = replace(data.training.data, features=matrix.select_samples(data.split.train_indices))
    test = replace(data.test, features=matrix.select_samples(data.split.test_indices))
    no_categories = Categories(np.empty(0), np.zeros(1), np.empty(0))
    model = method.fit(replace(data.training, data=training), no_categories, SeedKey(0))
    return np.vstack([model.predict(training), model.predict(test)])


def _collect(
    splits: Sequence[SplitData], predictions: Sequence[np.ndarray], remark: str
) -> MethodResult:
    """`predictions` are in each split's own order. In training they count as out of fold."""
    parts = []
    for data, values in zip(splits, predictions, strict=True):
        training, test = np.vsplit(values, [data.training.sample_count])
        parts.append(SplitScores(test, np.empty((0, *test.shape)), training))
    diagnostics = FitDiagnostics(remark, out_of_fold_predictions=parts[0].out_of_fold_predictions)
    return collect_result([data.split for data in splits], parts, diagnostics)


def _keep_fixed(predictions: np.ndarray, splits: Sequence[SplitData], remark: str) -> MethodResult:
    if not splits:
        return MethodResult(predictions, FitDiagnostics(remark))
    return _collect(splits, [predictions[_list_sample_indices(data)] for data in splits], remark)


def _recalibrate_splits(
    method: External, scores: np.ndarray, fallback: np.ndarray, splits: Sequence[SplitData]
) -> MethodResult:
    """A split whose one slope is not positive keeps `fallback`, so that the sign is not learned."""
    predictions = []
    is_calibrated = True
    for data in splits:
        indices = _list_sample_indices(data)
        values = _recalibrate(method, scores, data)
        highest, lowest = scores[indices, 0].argmax(), scores[indices, 0].argmin()
        if values.shape[1] == 1 and values[highest, 0] <= values[lowest, 0]:
            values = fallback[indices]
            is_calibrated = False
        predictions.append(values)
    remark = "recalibrated in training"
    if not is_calibrated:
        remark = (
            f"{UNCALIBRATED_REMARK}: it does not rise with the training outcome (see `reverse`)"
        )
    return replace(_collect(splits, predictions, remark), is_calibrated=is_calibrated)


def predict_external(
    method: External,
    study_scores: StudyScores,
    outcome_type: type[Outcome],
    output_count: int,
    splits: Sequence[SplitData],
) -> MethodResult:
    """Use the score as published, or recalibrate it on training labels, or else only rank by it.

    `splits` is empty in a study without training.
    """

    def invert_link(linear_predictor: np.ndarray) -> np.ndarray:
        return outcome_type.merge_outputs(outcome_type.apply_inverse_link(linear_predictor))

    scores = study_scores.scores
    is_continuous = outcome_type.name == "continuous"
    has_folds = any(data.split.fold_index is not None for data in splits)
    # The cross-validation of pooled cohorts centers a continuous outcome within each.
    is_centered = is_continuous and has_folds and splits[0].training.data.cohort_codes.any()
    if study_scores.is_linear_predictor and not (method.config.recalibrate or is_centered):
        return _keep_fixed(invert_link(scores), splits, "as published")
    # Standardizing keeps the link from saturating, which would tie the scores.
    uncalibrated = invert_link(scores if is_continuous else (scores - scores.mean()) / scores.std())
    # Each fold would have its own line, and pooling them would reorder the samples.
    if splits and not (has_folds and output_count == 1):
        return _recalibrate_splits(method, scores, uncalibrated, splits)
    reason = "there is no separate training cohort to calibrate it on"
    if scores.shape[1] != output_count:
        raise InputError(
            f"it has {scores.shape[1]} column(s) of coefficients for {output_count} classes, and "
            f"{reason}."
        )
    result = _keep_fixed(uncalibrated, splits, f"{UNCALIBRATED_REMARK}: {reason}")
    return replace(result, is_calibrated=False)
