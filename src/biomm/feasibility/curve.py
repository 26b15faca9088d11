"""A learning curve, cross-validated within the training cohort."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.evaluation import get_evaluator
from biomm.evaluation.batches import find_comparable_samples
from biomm.feasibility.config import FeasibilityConfig
from biomm.feasibility.extrapolation import CURVE_SHAPES, CurveShape, extrapolate_curves
from biomm.methods.folds import InnerFold
from biomm.methods.marginal import (
    compute_linear_scores,
    compute_marginal_weights,
    compute_z_scores,
)
from biomm.outcomes.base import Outcome
from biomm.stats.resampling import assign_stratified_folds
from biomm.stats.sign_flips import draw_signs
from biomm.utils.rng import SeedKey, create_rng
lazy from biomm.methods.stacked.method import Stacked

FOLD_COUNT = 5
REPEAT_COUNT = 2
BOOTSTRAP_COUNT = 200
PERMUTATION_COUNT = 200
TRAINING_FRACTIONS = (0.2, 0.35, 0.55, 0.75, 1.0)  # of a fold's training samples
PARTITION_COUNT = 20  # stratified parts of a fold, whose unions are the nested training subsets
MIN_POINT_COUNT = 3  # one more than the curve has parameters
EXTRAPOLATION_FACTORS = (1, 2, 4, 8)  # multiples of the cohort's size
MAX_SEARCH_FACTOR = 1000  # the largest multiple at which the target is sought
SEARCH_GRID_SIZE = 500
# In null standard deviations. The permutations keep the fits fixed, which understates the spread
# of a cross-validated metric by about a quarter, and the curve is the better of two candidates.
MIN_SIGNAL_Z_SCORE = 2.8
POOLED_COHORTS = "training cohort"
COLUMNS = ["kind", "n", "value", "low", "high"]


class Subsample(NamedTuple):
    """One fit of the curve."""

    fraction_index: int  # into TRAINING_FRACTIONS
    is_training: np.ndarray
    test_indices: np.ndarray
    test_strata: np.ndarray | None  # the codes within which the test samples are compared


def _draw_subsamples(
    outcome: Outcome, sample_groups: np.ndarray, strata: np.ndarray | None, rng: np.random.Generator
) -> Iterator[Subsample]:
    targets = outcome.compute_targets()
    sort_keys = targets @ np.arange(1, targets.shape[1] + 1)  # for indicator columns, class codes
    group_keys = np.bincount(sample_groups, sort_keys) / np.bincount(sample_groups)
    for _ in range(REPEAT_COUNT):
        group_folds = assign_stratified_folds(group_keys, FOLD_COUNT, rng)
        for fold_index in range(FOLD_COUNT):
            test_indices = np.flatnonzero(group_folds[sample_groups] == fold_index)
            test_strata = None
            if strata is not None:
                test_outcome = outcome.select_samples(test_indices)
                test_indices = test_indices[
                    find_comparable_samples(test_outcome, strata[test_indices])
                ]
                test_strata = strata[test_indices]
            fold_groups = np.flatnonzero(group_folds != fold_index)
            partition_count = min(PARTITION_COUNT, len(fold_groups))
            partition_indices = rng.permutation(partition_count)[
                assign_stratified_folds(group_keys[fold_groups], partition_count, rng)
            ]
            for fraction_index, fraction in enumerate(TRAINING_FRACTIONS):
                training_groups = fold_groups[partition_indices < partition_count * fraction]
                is_training = np.isin(sample_groups, training_groups)
                outputs = outcome.select_samples(is_training).split_outputs()
                if (
                    len(training_groups) > 1
                    and all(output.is_nonconstant for output in outputs)
                    and outcome.select_samples(test_indices).is_nonconstant
                ):
                    yield Subsample(fraction_index, is_training, test_indices, test_strata)


def _average_by_fraction(values: Sequence[float], subsamples: Sequence[Subsample]) -> np.ndarray:
    fraction_indices = [subsample.fraction_index for subsample in subsamples]
    return pd.Series(values, dtype=float).groupby(fraction_indices).mean().to_numpy()


def _compute_marginal_scores(
    training: TrainingSet, categories: Categories, folds: Sequence[InnerFold]
) -> list[np.ndarray]:
    """Return the scores from all features, and those from the enriched categories."""
    features = training.features
    contrasts = np.array([fold.contrast for fold in folds])
    weights, inverse_scales = compute_z_scores(features, contrasts)
    global_scores = compute_linear_scores(features, weights * inverse_scales, training.sample_count)
    for row in weights:  # in place, because the array is fits x features
        row[:] = compute_marginal_weights(row, categories) * inverse_scales
    return [global_scores, compute_linear_scores(features, weights, training.sample_count)]


def _compute_stacked_scores(
    training: TrainingSet, categories: Categories, subsample: Subsample, seed: SeedKey
) -> np.ndarray:
    subset = training.select_samples(np.flatnonzero(subsample.is_training))
    return Stacked().fit_output(subset, categories, seed).predict_linear(training.data)


def _compute_candidate_scores(
    training: TrainingSet,
    categories: Categories,
    subsamples: Sequence[Subsample],
    method: str,
    seed: SeedKey,
) -> np.ndarray:
    """Return one output's scores, of shape (candidate_count, subsample_count, sample_count)."""
    folds = [InnerFold.fit(training, subsample.is_training) for subsample in subsamples]
    if method == "marginal":
        candidates = _compute_marginal_scores(training, categories, folds)
    else:
        rows = [_compute_stacked_scores(training, categories, item, seed) for item in subsamples]
        candidates = [np.array(rows)]
    return np.array(
        [
            [fold.residualize(row) for fold, row in zip(folds, scores, strict=True)]
            for scores in candidates
        ]
    )


def _compute_discrimination(
    scores: np.ndarray, outcome: Outcome, subsamples: Sequence[Subsample], sample_weight: np.ndarray
) -> np.ndarray:
    """Return the mean held-out discrimination at each training fraction."""
    values = [
        outcome.select_samples(test_indices).compute_discrimination(
            subsample_scores[test_indices], sample_weight[test_indices], strata
        )
        for subsample_scores, (*_, test_indices, strata) in zip(scores, subsamples, strict=True)
    ]
    return _average_by_fraction(values, subsamples)


def _compute_signal_z_score(
    scores: np.ndarray,
    training: TrainingSet,
    subsamples: Sequence[Subsample],
    signs: np.ndarray,
    null_value: float,
) -> float:
    """Compare the curve's last point with its values under `signs`, from `draw_signs`."""
    last_index = max(subsample.fraction_index for subsample in subsamples)
    indices = [index for index, item in enumerate(subsamples) if item.fraction_index == last_index]
    subsamples = [subsamples[index] for index in indices]
    observed, *null_values = (
        _compute_discrimination(
            scores[indices] * row[:, None], training.outcome, subsamples, training.sample_weight
        )[0]
        - null_value
        for row in signs
    )
    return float(observed / (np.sqrt(np.mean(np.square(null_values))) or np.inf))


def _summarize_replicates(kind: str, sample_count: float, replicates: np.ndarray) -> list[object]:
    """Build a row of COLUMNS from an estimate that is followed by its bootstrap replicates."""
    estimate = replicates[0]
    low, high = np.quantile(replicates[1:], [0.025, 0.975], method="nearest")
    return [kind, sample_count, estimate, min(low, estimate), max(high, estimate)]


def _build_extrapolated_rows(
    sample_counts: np.ndarray,
    replicates: np.ndarray,
    cohort_size: int,
    target: float,
    shape: CurveShape,
    rng: np.random.Generator,
) -> list[list[object]]:
    # The bootstrap keeps the fits fixed, so the residuals supply the variance of training.
    fitted = extrapolate_curves(sample_counts, replicates[:1], sample_counts, shape)[0]
    residual_scale = (replicates[0] - fitted).std(ddof=2)
    noise = rng.normal(0, residual_scale, replicates.shape)
    noise[0] = 0

    reported_counts = cohort_size * np.array(EXTRAPOLATION_FACTORS)
    search_counts = np.geomspace(
        round(sample_counts[0]), MAX_SEARCH_FACTOR * cohort_size, SEARCH_GRID_SIZE
    )
    extrapolated = extrapolate_curves(
        sample_counts, replicates + noise, np.concatenate([reported_counts, search_counts]), shape
    )
    reported, searched = np.hsplit(extrapolated, [len(reported_counts)])
    needed = np.where(searched >= target, np.round(search_counts), np.inf).min(axis=1)
    rows = [
        _summarize_replicates("extrapolated", sample_count, column)
        for sample_count, column in zip(reported_counts, reported.T, strict=True)
    ]
    return [*rows, _summarize_replicates("needed", np.nan, needed)]


def compute_learning_curve(
    training: TrainingSet,
    categories: Categories,
    sample_groups: np.ndarray | None,
    config: FeasibilityConfig,
    seed: SeedKey,
    batches: Mapping[str, np.ndarray] | None = None,
) -> pd.DataFrame:
    """Measure and extrapolate the discrimination as a function of the training size.

    Parameters
    ----------
    training : TrainingSet
    categories : Categories
    sample_groups : ndarray of shape (sample_count,) or None
        Samples of one group are selected, held out and resampled together.
    config : FeasibilityConfig
    seed : SeedKey
    batches : mapping of str to ndarray of shape (sample_count,), optional
        Codes by name, from `find_associated_batches`. Held-out samples are compared only if they
        share all of these, and their cohort.

    Returns
    -------
    DataFrame
        Rows of the kinds "measured" and "extrapolated", then the size "needed" for
        `config.target`. Intervals are from a Bayesian bootstrap of the held-out samples. The table
        is empty if too few training sizes can be evaluated. Unless the last measured point is
        `above_chance`, the needed size and its interval are infinite.
    """
    rng = create_rng(seed.seed, "learning curve")
    outcome = training.outcome
    if sample_groups is None:
        sample_groups = np.arange(training.sample_count)
    group_codes = np.unique(sample_groups, return_inverse=True)[1]
    batches = dict(batches or {})
    if np.ptp(training.data.cohort_codes):
        batches[POOLED_COHORTS] = training.data.cohort_codes
    strata = None
    if batches:
        strata = np.unique(list(batches.values()), axis=1, return_inverse=True)[1]
    subsamples = list(_draw_subsamples(outcome, group_codes, strata, rng))
    sample_counts = _average_by_fraction(
        [subsample.is_training.sum() for subsample in subsamples], subsamples
    )
    if len(sample_counts) < MIN_POINT_COUNT:
        return pd.DataFrame(columns=[*COLUMNS, "above_chance", "within"])

    def evaluate_scores(scores: np.ndarray, bootstrap_weight: np.ndarray | float = 1) -> np.ndarray:
        sample_weight = training.sample_weight * bootstrap_weight
        return _compute_discrimination(scores, outcome, subsamples, sample_weight)

    output_scores = [
        _compute_candidate_scores(output, categories, subsamples, config.curve, seed)
        for output in training.split_outputs()
    ]
    candidates = np.stack(output_scores, axis=-1)
    scores = max(candidates, key=lambda candidate: evaluate_scores(candidate)[-1])
    group_weights = rng.exponential(size=(BOOTSTRAP_COUNT, group_codes.max() + 1))
    replicates = np.array(
        [evaluate_scores(scores)]
        + [evaluate_scores(scores, weights[group_codes]) for weights in group_weights]
    )

    rows = [
        _summarize_replicates("measured", round(sample_count), column)
        for sample_count, column in zip(sample_counts, replicates.T, strict=True)
    ]
    null_value = get_evaluator(outcome.name).discrimination_metric.null_value
    shape = CURVE_SHAPES[null_value]
    rows += _build_extrapolated_rows(
        sample_counts, replicates, training.sample_count, config.target, shape, rng
    )
    signs = draw_signs(training.sample_count, PERMUTATION_COUNT, rng, group_codes)
    z_score = _compute_signal_z_score(scores, training, subsamples, signs, null_value)
    is_above_chance = z_score >= MIN_SIGNAL_Z_SCORE
    if not is_above_chance:  # an extrapolation of noise reaches any target at some size
        rows[-1] = ["needed", np.nan, np.inf, np.inf, np.inf]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(above_chance=is_above_chance, within=", ".join(batches))
