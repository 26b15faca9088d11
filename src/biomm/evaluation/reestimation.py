"""Re-estimate covariates from the features, against confounding by their measurement error.

Balancing on a noisy measurement leaves the true value unbalanced, and the features can read that
remainder. A prediction of the measurement from the features estimates the true value, because the
measurement error is not in them, so balancing on both removes most of the remainder.
"""

from operator import itemgetter

import numpy as np
import pandas as pd
from scipy import linalg

from biomm.data.covariates.design import encode_covariates, get_levels
from biomm.data.matrix import FeatureMatrix
from biomm.stats.auc import compute_standard_error
from biomm.stats.correlation import compute_correlations
from biomm.stats.regression import LeastSquares
from biomm.stats.resampling import assign_stratified_folds
from biomm.stats.scaling import Standardizer
from biomm.utils.rng import create_rng
lazy from biomm.evaluation.cohort import EvaluationCohort

FOLD_COUNT = 10
FEATURE_COUNTS = (10, 60, 400)  # ridge regression is tried on this many top-ranked features
PENALTIES = (0.02, 0.3, 4.0)  # per feature and per unit of feature variance
# A family of candidate models for each feature count, and one of smoothed models.
CANDIDATE_FAMILIES = np.repeat(
    range(len(FEATURE_COUNTS) + 1), [len(PENALTIES)] * len(FEATURE_COUNTS) + [len(FEATURE_COUNTS)]
)
MIN_UNIT_COUNT = 30  # labeled samples, or groups of them
SAMPLES_PER_COLUMN = 20
MAX_MEASUREMENT_COUNT = 20
MAX_LEVEL_COUNT = 5
# Bounds on the out-of-fold R² given the outcome, which is a lower bound on the reliability.
MIN_R2 = 0.1
MAX_R2 = 0.97
MIN_PREDICTION_Z = 3.0
MAX_EXCESS_Z = 3.0
# Empirical: restoring more overcorrects, because a score shares noise with the estimate.
RESTORED_FRACTION = 0.15


def _encode_measurements(cohort: EvaluationCohort) -> pd.DataFrame:
    """Return the numeric covariates, and level indicators of those with few levels."""
    columns = {}
    for name, levels in get_levels(cohort.covariates).items():
        values = encode_covariates(cohort.covariates[[name]]).T
        if levels is None:
            columns[name] = values[0]
        elif len(levels) <= MAX_LEVEL_COUNT:
            indicators = {
                f"{name} = {level}": row for level, row in zip(levels, values, strict=True)
            }
            if len(levels) == 2:
                del indicators[f"{name} = {levels[0]}"]
            columns |= indicators
    table = pd.DataFrame(columns, cohort.covariates.index)
    return table.loc[:, table[cohort.is_labeled].nunique() > 1]


def _assign_folds(cohort: EvaluationCohort) -> np.ndarray:
    """Return a fold index for every sample. Unlabeled samples are predicted with fold 0."""
    folds = np.zeros(len(cohort.is_labeled), np.int64)
    folds[cohort.is_labeled] = assign_stratified_folds(
        cohort.outcome.compute_strata(),
        FOLD_COUNT,
        create_rng(0, "reestimation"),
        cohort.sample_groups,
    )
    return folds


def _screen_features(features: FeatureMatrix, contrasts: np.ndarray) -> np.ndarray:
    """Rank the standardized features by their absolute product with each row of `contrasts`.

    Returns the top `max(FEATURE_COUNTS)` feature rows for each contrast, best first.
    """
    contrasts = contrasts.astype(np.float32)
    best_rows = np.empty((len(contrasts), 0), np.int64)
    best_scores = np.empty((len(contrasts), 0), np.float32)
    for rows, block in features.iter_blocks():
        block_scores = np.abs(contrasts @ Standardizer.fit_transform(block)[1].T)
        block_rows = np.broadcast_to(np.arange(rows.start, rows.stop), block_scores.shape)
        scores = np.hstack([best_scores, block_scores])
        kept_count = min(max(FEATURE_COUNTS), scores.shape[1])
        kept = np.argpartition(-scores, kept_count - 1, axis=1)[:, :kept_count]
        best_rows = np.take_along_axis(np.hstack([best_rows, block_rows]), kept, axis=1)
        best_scores = np.take_along_axis(scores, kept, axis=1)
    return np.take_along_axis(best_rows, np.argsort(-best_scores, axis=1), axis=1)


def _fit_candidates(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return coefficients of shape (candidate_count, feature_count), along `CANDIDATE_FAMILIES`."""
    gram = values @ values.T
    products = values @ target
    ridges = np.zeros((len(FEATURE_COUNTS), len(PENALTIES), len(values)))
    smoothed = np.zeros((len(FEATURE_COUNTS), len(values)))
    for count_index, count in enumerate(np.minimum(FEATURE_COUNTS, len(values))):
        block = gram[:count, :count]
        for penalty_index, penalty in enumerate(PENALTIES):
            factor = linalg.cho_factor(block + penalty * count * np.eye(count), check_finite=False)
            ridges[count_index, penalty_index, :count] = linalg.cho_solve(factor, products[:count])
        # A step of power iteration damps the noise outside the features' shared factors.
        direction = block @ ridges[count_index, -1, :count]
        scale = np.sqrt(direction @ block @ direction)
        smoothed[count_index, :count] = direction / (scale or 1)
    return np.vstack([*ridges, smoothed])


def _predict_out_of_fold(
    features: FeatureMatrix, measurements: np.ndarray, cohort: EvaluationCohort
) -> np.ndarray:
    """Return predictions of shape (measurement_count, candidate_count, sample_count).

    The models are fitted with the outcome regressed out, and applied to the unchanged features.
    """
    targets = np.zeros((features.sample_count, cohort.outcome.compute_targets().shape[1]))
    targets[cohort.is_labeled] = cohort.outcome.compute_targets()
    folds = _assign_folds(cohort)
    training_masks = [cohort.is_labeled & (folds != fold) for fold in range(folds.max() + 1)]
    regressions = [LeastSquares.fit(targets, mask.astype(float)) for mask in training_masks]
    residuals = np.array(
        [
            np.where(mask, regression.compute_residuals(measurements), 0)
            for mask, regression in zip(training_masks, regressions, strict=True)
        ]
    )
    ranked_rows = _screen_features(features, residuals.reshape(-1, features.sample_count))
    ranked_rows = ranked_rows.reshape(*residuals.shape[:2], -1)
    predictions = np.empty((len(measurements), len(CANDIDATE_FAMILIES), features.sample_count))
    for index in range(len(measurements)):
        rows = np.unique(ranked_rows[:, index])
        standardized = Standardizer.fit_transform(features.read(rows))[1]
        for fold, (mask, regression) in enumerate(zip(training_masks, regressions, strict=True)):
            values = standardized[np.searchsorted(rows, ranked_rows[fold, index])]
            coefficients = _fit_candidates(
                regression.compute_residuals(values)[:, mask], residuals[fold, index, mask]
            )
            predictions[index][:, folds == fold] = coefficients @ values[:, folds == fold]
    return predictions


def _is_affected_by_outcome(
    estimate: np.ndarray, measurement: np.ndarray, cohort: EvaluationCohort
) -> bool:
    """Return whether `estimate` depends on the outcome more than the true covariate can.

    Measurement error does not bias the slope of a covariate on the outcome. The slope of a
    calibrated estimate of the covariate therefore lies between 0 and that of `measurement`.
    """
    targets = cohort.outcome.compute_targets()
    regression = LeastSquares.fit(targets)
    estimate_residuals = regression.compute_residuals(estimate)
    calibration_weights = estimate_residuals / (estimate_residuals @ estimate_residuals)
    calibrated = (calibration_weights @ measurement) * estimate
    for target in targets.T[np.ptp(targets, axis=0) > 0]:
        slope_weights = LeastSquares.fit(target[:, None]).pseudoinverse[1]
        sign = np.sign(slope_weights @ calibrated)
        if sign * (slope_weights @ measurement) > 0:
            excess = calibrated - measurement
            # The calibration was estimated from the same samples, and adds to the variance.
            influence_weights = slope_weights - (slope_weights @ estimate) * calibration_weights
        else:
            excess = calibrated
            influence_weights = slope_weights
        influence = influence_weights * regression.compute_residuals(excess)
        standard_error = compute_standard_error(influence, cohort.sample_groups)
        if sign * (slope_weights @ excess) > MAX_EXCESS_Z * standard_error:
            return True
    return False


def _restore_association(
    estimate: np.ndarray, measurement: np.ndarray, cohort: EvaluationCohort
) -> np.ndarray:
    """Add a part of the association with the outcome that `measurement` has and `estimate` lacks.

    Noise attenuates that association, which would leave some of the confounding.
    """
    targets = cohort.outcome.compute_targets()
    targets = targets - targets.mean(axis=0)
    labeled = estimate[cohort.is_labeled]
    design = np.column_stack([labeled - labeled.mean(), targets])
    coefficients = np.linalg.lstsq(design, measurement)[0]
    missing_part = targets @ coefficients[1:]
    restored = estimate.copy()
    if measurement @ missing_part > 0:
        restored[cohort.is_labeled] += RESTORED_FRACTION * missing_part / coefficients[0]
    return restored


def _select_estimates(
    candidates: np.ndarray, measurement: np.ndarray, cohort: EvaluationCohort
) -> list[np.ndarray]:
    """Return the usable estimates, best first: at most one of each family of candidates.

    One estimate leaves a part of its own error unbalanced, which the others reduce.
    """
    regression = LeastSquares.fit(cohort.outcome.compute_targets())
    measurement = measurement[cohort.is_labeled]
    correlations = compute_correlations(
        regression.compute_residuals(candidates[:, cohort.is_labeled]),
        regression.compute_residuals(measurement),
        np.ones((1, len(measurement))),
    )[0]
    if correlations.max() > np.sqrt(MAX_R2):
        return []
    order = np.argsort(-correlations)
    first_indices = np.unique(CANDIDATE_FAMILIES[order], return_index=True)[1]
    min_correlation = max(np.sqrt(MIN_R2), MIN_PREDICTION_Z / np.sqrt(len(measurement)))
    return [
        _restore_association(candidates[index], measurement, cohort)
        for index in order[np.sort(first_indices)]
        if correlations[index] >= min_correlation
        and not _is_affected_by_outcome(candidates[index, cohort.is_labeled], measurement, cohort)
    ]


def _sort_by_association(measurements: pd.DataFrame, cohort: EvaluationCohort) -> pd.DataFrame:
    """Sort the columns by decreasing association with the outcome."""
    values = measurements[cohort.is_labeled].to_numpy().T
    residuals = LeastSquares.fit(cohort.outcome.compute_targets()).compute_residuals(values)
    return measurements.iloc[:, np.argsort(residuals.var(axis=1) / values.var(axis=1))]


def reestimate_covariates(features: FeatureMatrix, cohort: EvaluationCohort) -> pd.DataFrame:
    """Predict each covariate from the features, given the outcome and out of fold.

    Folds keep groups together. `features` is read once in blocks, and then at a bounded number of
    rows for each covariate.

    Parameters
    ----------
    features : FeatureMatrix
        Unadjusted, of all samples of `cohort`, labeled or not.
    cohort : EvaluationCohort

    Returns
    -------
    DataFrame
        Indexed like `cohort.covariates`, with up to four float columns for each numeric covariate
        or level, on an arbitrary scale. It may have no columns. The values depend on the outcome,
        so they serve for evaluation only.

    Notes
    -----
    A covariate gets no column if:

    - the features explain less than `MIN_R2` of it given the outcome, or more than `MAX_R2`, which
      shows that it has hardly any error;
    - its estimate depends on the outcome more than its measurement does. The outcome then acts on
      the features directly, and balancing on the estimate would remove a real effect;
    - it has more than `MAX_LEVEL_COUNT` levels, as a batch does;
    - covariates that are more strongly associated with the outcome reach a limit: one column for
      `SAMPLES_PER_COLUMN` labeled samples, and `MAX_MEASUREMENT_COUNT` covariates.

    The correction is approximate. It was tested at reliabilities of 0.6 and above, in cohorts of
    the training cohort's size; in a much smaller one, the score may read the true value better
    than the estimate does. It does not cover an unmeasured confounder, or a measurement error that
    depends on the outcome.
    """
    estimates = pd.DataFrame(index=cohort.covariates.index)
    groups = cohort.sample_groups
    unit_count = len(cohort.outcome if groups is None else np.unique(groups))
    if unit_count < MIN_UNIT_COUNT or not cohort.is_evaluable:
        return estimates
    measurements = _encode_measurements(cohort)
    if measurements.empty:
        return estimates
    max_column_count = len(cohort.outcome) // SAMPLES_PER_COLUMN
    measurements = _sort_by_association(measurements, cohort).iloc[:, :MAX_MEASUREMENT_COUNT]
    predictions = _predict_out_of_fold(features, measurements.to_numpy().T, cohort)
    columns = [
        (rank, f"{name} (re-estimate {rank})", estimate)
        for (name, values), candidates in zip(measurements.items(), predictions, strict=True)
        for rank, estimate in enumerate(_select_estimates(candidates, values.to_numpy(), cohort), 1)
    ]
    columns.sort(key=itemgetter(0))
    return estimates.assign(**{name: estimate for _, name, estimate in columns[:max_column_count]})
