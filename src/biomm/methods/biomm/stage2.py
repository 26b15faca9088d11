"""Stage 2: a model of the category scores that correlate positively with the outcome."""

from dataclasses import dataclass, replace

import numpy as np

from biomm.data.dataset import TrainingSet
from biomm.learners import create_learner
from biomm.learners.base import FittedLearner
from biomm.learners.filters import apply_filter
from biomm.methods.base import FitDiagnostics
from biomm.methods.biomm.config import Stage2Config
from biomm.methods.final import (
    apply_risk_calibration,
    fit_final_learner,
    fit_risk_calibration,
    normalize_importances,
)
from biomm.outcomes.base import Calibration
from biomm.stats.correlation import compute_correlations
from biomm.stats.resampling import assign_stratified_folds
from biomm.utils.rng import SeedKey

FOLD_COUNT = 5


@dataclass(frozen=True, eq=False)
class Stage2Model:
    is_selected: np.ndarray  # of each category, by the positive filter
    fitted_learner: FittedLearner | None  # None if no category is selected
    target_mean: float
    calibration: Calibration | None = None

    def predict(self, category_scores: np.ndarray) -> np.ndarray:
        if self.fitted_learner is None:
            scores = np.full((1, category_scores.shape[1]), self.target_mean)
        else:
            scores = self.fitted_learner.predict_response(category_scores[self.is_selected])
        return apply_risk_calibration(scores.mean(axis=0), self.calibration)


def fit_stage2(
    category_scores: np.ndarray, training: TrainingSet, config: Stage2Config, seed: SeedKey
) -> Stage2Model:
    """Fit the out-of-bag `category_scores` of the single-output set `training`."""
    weights = training.sample_weight
    correlations = compute_correlations(
        category_scores.astype(float), training.target, weights[None]
    )
    is_selected = correlations[0] > 0
    fitted = None
    if is_selected.any():
        fitted = fit_final_learner(
            apply_filter(create_learner(config.learner, config.trees), config.filter),
            category_scores[is_selected],
            training,
            config.repeats,
            seed.create_rng("stage 2"),
        )
    return Stage2Model(is_selected, fitted, float(np.average(training.target, weights=weights)))


def cross_validate_stage2(
    category_scores: np.ndarray, training: TrainingSet, config: Stage2Config, seed: SeedKey
) -> np.ndarray:
    """Return out-of-fold predictions. The positive filter is refitted too, or it would leak."""
    rng = seed.create_rng("stage 2 folds")
    fold_indices = assign_stratified_folds(training.target, FOLD_COUNT, rng, training.sample_groups)
    predictions = np.empty(training.sample_count)
    for fold_index in np.unique(fold_indices):
        is_held_out = fold_indices == fold_index
        fold = training.select_samples(np.flatnonzero(~is_held_out))
        scores = np.ascontiguousarray(category_scores[:, ~is_held_out])
        model = fit_stage2(scores, fold, replace(config, repeats=1), seed)
        predictions[is_held_out] = model.predict(category_scores[:, is_held_out])
    return predictions


def fit_calibrated_stage2(
    category_scores: np.ndarray, training: TrainingSet, config: Stage2Config, seed: SeedKey
) -> tuple[Stage2Model, np.ndarray]:
    """Return the final model and its out-of-fold predictions, both on the predictions' scale."""
    model = fit_stage2(category_scores, training, config, seed)
    scores = cross_validate_stage2(category_scores, training, config, seed)
    calibration = fit_risk_calibration(scores, create_learner(config.learner), training)
    return replace(model, calibration=calibration), apply_risk_calibration(scores, calibration)


def compute_category_discrimination(
    category_scores: np.ndarray, training: TrainingSet
) -> np.ndarray:
    """Return the weighted discrimination of each row of `category_scores`."""
    return np.array(
        [
            training.outcome.compute_discrimination(scores[:, None], training.sample_weight)
            for scores in category_scores.astype(float)
        ]
    )


def build_diagnostics(
    stage2: Stage2Model,
    category_scores: np.ndarray,
    feature_importances: np.ndarray,
    out_of_fold_predictions: np.ndarray,
    training: TrainingSet,
) -> FitDiagnostics:
    is_selected = stage2.is_selected
    remark = (
        f"{is_selected.sum():,} of {len(is_selected):,} categories correlated positively with the "
        "outcome and entered stage 2"
    )
    importances = np.zeros(len(is_selected))
    if stage2.fitted_learner is None:
        remark += ", so every sample gets the training cohort's mean"
    else:
        importances[is_selected] = normalize_importances(stage2.fitted_learner.feature_importances)
    ranking_scores = compute_category_discrimination(category_scores, training)
    return FitDiagnostics(
        remark,
        category_scores,
        ranking_scores,
        importances,
        feature_importances,
        out_of_fold_predictions,
    )
