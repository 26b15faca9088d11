"""Stage 1 for one category: fit on resamples, and average the out-of-bag scores."""

from dataclasses import dataclass

import numpy as np

from biomm.data.dataset import TrainingSet
from biomm.learners import create_learner
from biomm.learners.base import FittedLearner, Learner
from biomm.learners.filters import apply_filter
from biomm.methods.biomm.config import Stage1Config
from biomm.methods.final import fit_learner, normalize_importances
from biomm.stats.resampling import Resamples, draw_bootstraps, draw_folds
from biomm.utils.rng import SeedKey


@dataclass(frozen=True, eq=False)
class CategoryModel:
    fitted_learner: FittedLearner
    out_of_bag_scores: np.ndarray
    feature_importances: np.ndarray  # sum to 1, or all are 0

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return the mean score over the resamples. `values` is the category's rows."""
        return self.fitted_learner.predict(values).mean(axis=0).astype(np.float32)


def _draw_resamples(
    training: TrainingSet, config: Stage1Config, rng: np.random.Generator
) -> Resamples:
    weights = training.sample_weight
    groups = training.sample_groups
    if config.resampling == "bootstrap":
        return draw_bootstraps(weights, config.bootstraps, rng, groups)
    return draw_folds(weights, training.target, config.folds, config.repeats, rng, groups)


def fit_category(
    values: np.ndarray,
    training: TrainingSet,
    category_id: str,
    learner: str | Learner,
    config: Stage1Config,
    seed: SeedKey,
) -> CategoryModel:
    """Fit `values`, the category's rows of the single-output set `training`."""
    rng = seed.create_rng("stage 1", category_id, learner if isinstance(learner, str) else "")
    resamples = _draw_resamples(training, config, rng)
    filtered_learner = apply_filter(create_learner(learner, config.trees), config.filter)
    fitted = fit_learner(filtered_learner, values, training, resamples)
    return CategoryModel(
        fitted,
        fitted.predict_out_of_bag(values, resamples.counts).astype(np.float32),
        normalize_importances(fitted.feature_importances).astype(np.float32),
    )
