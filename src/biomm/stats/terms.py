"""Regression terms for an outcome that depends on covariates nonlinearly.

Splines of every covariate are always included. Steps, hinges and interactions are too many for
that, so they are selected by their association with the outcome, or with a score.
"""

import numpy as np
lazy from scipy.interpolate import BSpline

from biomm.stats.regression import residualize_columns

SPLINE_DEGREE = 3
MAX_SPLINE_FRACTION = 0.15  # the number of spline terms, as a fraction of the number of samples
MAX_SELECTED_FRACTION = 0.15
# The next three bound the number of candidates, and so the time and the selection threshold.
MAX_COLUMN_THRESHOLDS = 39
MAX_TOTAL_THRESHOLDS = 150
MAX_NONLINEAR_FACTOR_COLUMNS = 5  # with more numeric columns, they interact only linearly
INTERACTION_QUANTILES = (0.25, 0.5, 0.75)
MIN_INTERACTING_FREQUENCY = 0.05  # a rarer level of a categorical covariate has no interactions
MIN_RELATIVE_NORM = 1e-8  # a candidate with a smaller squared residual is collinear
MIN_SELECTION_THRESHOLD = 4  # of the chi-squared statistic


def _list_numeric_columns(design: np.ndarray) -> list[np.ndarray]:
    """Return the columns that have more than two values, standardized."""
    return [
        (column - column.mean()) / column.std() for column in design.T if len(np.unique(column)) > 2
    ]


def _build_splines(column: np.ndarray, term_count: int) -> np.ndarray:
    """Return a basis with up to `term_count` dimensions beyond a line, with knots at quantiles."""
    values = np.unique(column)
    term_count = min(term_count, len(values) - 2)
    degree = min(SPLINE_DEGREE, term_count + 1)
    knots = np.quantile(values, np.linspace(0, 1, term_count - degree + 3))
    return BSpline.design_matrix(column, np.pad(knots, degree, mode="edge"), degree).toarray()


def build_spline_terms(design: np.ndarray) -> np.ndarray:
    """Return `design` and its splines, whose flexibility grows with the number of samples."""
    columns = _list_numeric_columns(design)
    budget = MAX_SPLINE_FRACTION * len(design) / max(len(columns), 1)
    term_count = int(min(budget, 1.5 * len(design) ** (1 / 3)))
    if not term_count:
        return design
    return np.hstack([design, *(_build_splines(column, term_count) for column in columns)])


def _find_thresholds(column: np.ndarray, quantiles: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return np.unique(np.quantile(column, quantiles, method="lower"))


def build_candidate_terms(design: np.ndarray) -> np.ndarray:
    """Return steps and hinges of the numeric columns of `design`, and products of two columns."""
    candidates = [np.empty((len(design), 0))]
    factors = []  # for each column, the functions of it that interact
    columns = _list_numeric_columns(design)
    for column in columns:
        threshold_count = min(MAX_COLUMN_THRESHOLDS, MAX_TOTAL_THRESHOLDS // len(columns) + 1)
        quantiles = np.linspace(0, 1, threshold_count + 2)[1:-1]
        excess = column[:, None] - _find_thresholds(column, quantiles)
        candidates += [excess > 0, excess.clip(0)]
        functions = [column]
        if len(columns) <= MAX_NONLINEAR_FACTOR_COLUMNS:
            excess = column[:, None] - _find_thresholds(column, INTERACTION_QUANTILES)
            functions += [excess.clip(0), column > np.median(column)]
        factors.append(np.column_stack(functions))
    for column in design.T:
        values, counts = np.unique(column, return_counts=True)
        if len(values) == 2 and counts.min() >= MIN_INTERACTING_FREQUENCY * len(design):
            factors.append(column[:, None] == values[1])
    for index, first in enumerate(factors):
        candidates += [
            (first[:, :, None] * second[:, None]).reshape(len(design), -1)
            for second in factors[:index]
        ]
    return np.hstack(candidates, dtype=float)


def select_terms(
    candidates: np.ndarray,
    terms: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray | None = None,
) -> np.ndarray:
    """Select columns of `candidates` by forward selection on their score tests.

    The threshold is the risk inflation criterion of Foster and George (1994).

    Parameters
    ----------
    candidates : ndarray of shape (sample_count, candidate_count)
    terms : ndarray of shape (sample_count, term_count)
        Those of the current model.
    residuals : ndarray of shape (sample_count,)
        The outcome minus the current model's prediction.
    variances : ndarray of shape (sample_count,), optional
        Of `residuals`. By default they are equal, and estimated.
    """
    if not candidates.size:
        return candidates
    threshold = max(2 * np.log(candidates.shape[1]), MIN_SELECTION_THRESHOLD)
    scales = np.ones(len(residuals)) if variances is None else np.sqrt(variances)
    remainders = residualize_columns(candidates, terms, variances) * scales[:, None]
    min_norms = MIN_RELATIVE_NORM * (np.square(scales) @ np.square(candidates))
    residuals = residuals / scales
    indices: list[int] = []
    while len(indices) < MAX_SELECTED_FRACTION * len(residuals):
        squares = np.square(remainders)
        norms = squares.sum(axis=0)
        dispersion = np.mean(np.square(residuals)) if variances is None else 1
        # The robust variance keeps a few outliers from selecting a term.
        score_variances = np.maximum(dispersion * norms, np.square(residuals) @ squares)
        squared_scores = np.square(residuals @ remainders)
        is_eligible = (norms > min_norms) & (squared_scores > threshold * score_variances)
        if not is_eligible.any():
            break
        index = int(np.argmax(squared_scores / np.where(is_eligible, norms, np.inf)))
        indices.append(index)
        direction = remainders[:, index] / np.sqrt(norms[index])
        residuals = residuals - direction * (direction @ residuals)
        remainders -= np.outer(direction, direction @ remainders)
    return candidates[:, indices]


def select_regression_terms(
    design: np.ndarray, terms: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Return the functions of `design` that a least-squares model of `target` on `terms` lacks."""
    return select_terms(build_candidate_terms(design), terms, residualize_columns(target, terms))


def build_regression_terms(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the terms of a least-squares model of `target` on the covariates `design`."""
    terms = build_spline_terms(design)
    return np.hstack([terms, select_regression_terms(design, terms, target)])
