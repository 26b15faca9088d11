"""The conventional arm: a Pearson filter over all features, then one learner.

The filter is refitted inside each bootstrap, and the out-of-bag error selects its size.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.learners import SUPERVISED_LEARNERS, create_learner
from biomm.learners.base import FittedLearner, average_out_of_bag
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.methods.final import (
    apply_risk_calibration,
    fit_final_learner,
    fit_learner,
    fit_risk_calibration,
)
from biomm.outcomes.base import Calibration
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.correlation import compute_correlations
from biomm.stats.resampling import Resamples, draw_bootstraps
from biomm.utils.config import ConfigSection, setting
from biomm.utils.errors import InputError
from biomm.utils.rng import SeedKey


@dataclass(frozen=True)
class ConventionalConfig(ConfigSection):
    sizes: tuple[int, ...] = setting(
        "The feature counts to select from.",
        (5, 10, 20, 30, 50, 100, 500, 1000, 3000),
        min_length=1,
    )
    final_trees: int = setting("Trees in the forest on the whole training cohort.", 500, ge=1)
    repeats: int = setting("Final fits whose scores are averaged.", 20, ge=1)
    # Each bootstrap's own error selects the size, so a forest as small as stage 1's would favor
    # too few features.
    trees: int = setting("Trees in each bootstrap's forest.", 100, ge=1)

    def __post_init__(self) -> None:
        if min(self.sizes) < 1:
            raise InputError(f"sizes must be at least 1, got {list(self.sizes)}.")


def rank_features(training: TrainingSet, weights: np.ndarray, top_count: int) -> np.ndarray:
    """For each row of `weights`, return the `top_count` features in descending order of |r|."""
    magnitudes = np.empty((len(weights), training.features.feature_count), np.float32)
    for rows, block in training.features.iter_blocks():
        magnitudes[:, rows] = np.abs(compute_correlations(block, training.target, weights))
    rankings = np.empty((len(weights), top_count), np.int64)
    for ranking, row in zip(rankings, magnitudes, strict=True):
        candidates = np.flatnonzero(row >= np.partition(row, -top_count)[-top_count])
        ranking[:] = candidates[np.argsort(-row[candidates], kind="stable")[:top_count]]
    return rankings


def _compute_out_of_bag_errors(
    predictions: np.ndarray, counts: np.ndarray, training: TrainingSet
) -> np.ndarray:
    """Return an error for each size. `predictions` is sizes x bootstraps x samples."""
    outcome = training.outcome
    weights = training.sample_weight
    if isinstance(outcome, SurvivalOutcome):  # its scores are not yet risks, so they only rank
        scores = [average_out_of_bag(rows, counts)[:, None] for rows in predictions]
        return 1 - np.array([outcome.compute_discrimination(column, weights) for column in scores])
    errors = np.apply_along_axis(lambda row: outcome.compute_errors(row[:, None]), -1, predictions)
    return np.average(errors, (1, 2), weights * (counts == 0))


@dataclass(frozen=True, eq=False)
class ConventionalModel(OutputModel):
    rows: np.ndarray
    fitted_learner: FittedLearner
    calibration: Calibration | None
    diagnostics: FitDiagnostics

    def predict(self, data: Dataset) -> np.ndarray:
        scores = self.fitted_learner.predict_response(data.features.read(self.rows))
        return apply_risk_calibration(scores.mean(axis=0), self.calibration)


@dataclass(frozen=True)
class Conventional(Method[ConventionalModel]):
    learner: str = "forest"
    config: ConventionalConfig = field(default_factory=ConventionalConfig)
    bootstrap_count: int = 100

    config_sections: ClassVar = {
        "conventional": (
            ConventionalConfig,
            "The arm without pathways. It takes its bootstraps from `stage1`.",
        )
    }

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {
            learner: cls(learner, config.conventional, config.stage1.bootstraps)
            for learner in config.learners
            if learner in SUPERVISED_LEARNERS
        }

    def _predict_bootstraps(
        self, training: TrainingSet, resamples: Resamples, rankings: np.ndarray, sizes: list[int]
    ) -> np.ndarray:
        """Return the training samples' predictions, as sizes x bootstraps x samples."""
        learner = create_learner(self.learner, self.config.trees)
        predictions = np.empty((len(sizes), *resamples.counts.shape))
        for resample_index, ranking in enumerate(rankings):
            values = np.ascontiguousarray(training.features.read(ranking))
            resample = resamples.select(resample_index)
            for size_index, size in enumerate(sizes):
                fitted = fit_learner(learner, values[:size], training, resample)
                predictions[size_index, resample_index] = fitted.predict_response(values[:size])[0]
        return predictions

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> ConventionalModel:
        rng = seed.create_rng("conventional", self.learner)
        sizes = sorted({min(size, training.features.feature_count) for size in self.config.sizes})
        resamples = draw_bootstraps(
            training.sample_weight, self.bootstrap_count, rng, training.sample_groups
        )
        weights = np.vstack([resamples.counts, training.sample_weight])
        rankings = rank_features(training, weights, sizes[-1])
        predictions = self._predict_bootstraps(training, resamples, rankings[:-1], sizes)
        errors = _compute_out_of_bag_errors(predictions, resamples.counts, training)
        rows = rankings[-1, : sizes[errors.argmin()]]
        learner = create_learner(self.learner, self.config.final_trees)
        fitted = fit_final_learner(
            learner, training.features.read(rows), training, self.config.repeats, rng
        )
        measure = "error (1 - C)" if isinstance(training.outcome, SurvivalOutcome) else "error"
        remark = f"{len(rows):,} features, with an out-of-bag {measure} of {errors.min():.3f}"
        out_of_bag = average_out_of_bag(predictions[errors.argmin()], resamples.counts)
        calibration = fit_risk_calibration(out_of_bag, learner, training)
        out_of_bag = apply_risk_calibration(out_of_bag, calibration)
        return ConventionalModel(
            rows, fitted, calibration, FitDiagnostics(remark, out_of_fold_predictions=out_of_bag)
        )
