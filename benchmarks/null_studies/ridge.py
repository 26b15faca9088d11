"""A method that is cheap enough for thousands of studies."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.methods.folds import InnerFold
from biomm.methods.marginal import sum_by_category
from biomm.outcomes.base import Calibration, Outcome
from biomm.stats.resampling import assign_stratified_folds
from biomm.stats.scaling import Standardizer
from biomm.utils.rng import SeedKey, create_rng

PENALTY = 0.5  # relative to the mean eigenvalue of the samples' kernel
INNER_FOLD_COUNT = 3


@dataclass(frozen=True, eq=False)
class RidgeModel(OutputModel):
    standardizer: Standardizer
    weights: np.ndarray
    category_weights: Any  # sparse, categories x features
    calibration: Calibration
    outcome_type: type[Outcome]
    diagnostics: FitDiagnostics

    def predict(self, data: Dataset) -> np.ndarray:
        scores = self.weights @ self.standardizer.transform(data.features.read(slice(None)))
        intercept, slope = self.calibration
        return self.outcome_type.apply_inverse_link(intercept + slope * scores)

    def score_categories(self, data: Dataset) -> np.ndarray:
        return self.category_weights @ self.standardizer.transform(data.features.read(slice(None)))


def _fit_weights(values: np.ndarray, fold: InnerFold, feature_count: int) -> np.ndarray:
    """Fit ridge regression on the `feature_count` features most correlated with the target."""
    rows = np.argsort(-np.abs(values @ fold.contrast.astype(np.float32)))[:feature_count]
    is_included = fold.sample_weight > 0
    roots = np.sqrt(fold.sample_weight[is_included])
    design = fold.residualize(values[rows])[:, is_included] * roots
    system = design @ design.T + PENALTY * design.size / min(design.shape) * np.eye(len(rows))
    weights = np.zeros(len(values))
    weights[rows] = np.linalg.solve(system, design @ (fold.target[is_included] * roots))
    return weights


@dataclass(frozen=True)
class ScreenedRidge(Method[RidgeModel]):
    feature_count: int
    has_inner_folds: bool = False  # which `combined` needs of the primary method

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {}

    def _score_out_of_fold(
        self, values: np.ndarray, training: TrainingSet, seed: SeedKey
    ) -> np.ndarray:
        rng = create_rng(seed.seed, "ridge folds")
        fold_indices = assign_stratified_folds(
            training.target, INNER_FOLD_COUNT, rng, training.sample_groups
        )
        scores = np.empty(training.sample_count)
        for index in range(INNER_FOLD_COUNT):
            is_held_out = fold_indices == index
            fold = InnerFold.fit(training, ~is_held_out)
            weights = _fit_weights(values, fold, self.feature_count)
            scores[is_held_out] = fold.residualize(weights @ values)[is_held_out]
        return scores

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> RidgeModel:
        outcome = training.outcome
        standardizer, values = Standardizer.fit_transform(training.features.read(slice(None)))
        fold = InnerFold.fit(training)
        weights = _fit_weights(values, fold, self.feature_count)
        z_scores = values @ fold.contrast
        ranking_scores = sum_by_category(np.square(z_scores) - 1, categories)
        ranking_scores /= np.sqrt(categories.sizes)
        category_weights = categories.build_membership_matrix(len(values))
        category_weights.data = z_scores[categories.members].astype(np.float32)
        # Constant scores give the slope that least squares implies.
        scores = np.zeros(training.sample_count)
        out_of_fold = np.empty(0)
        if self.has_inner_folds:
            scores = self._score_out_of_fold(values, training, seed)
        calibration = outcome.fit_calibration(scores, training.sample_weight)
        if self.has_inner_folds:
            out_of_fold = outcome.apply_inverse_link(
                calibration.intercept + calibration.slope * scores
            )
        diagnostics = FitDiagnostics(
            category_scores=category_weights @ values,
            ranking_scores=ranking_scores,
            category_importances=ranking_scores,
            out_of_fold_predictions=out_of_fold,
        )
        return RidgeModel(
            standardizer, weights, category_weights, calibration, type(outcome), diagnostics
        )
