"""Overlap weights (Li, Morgan and Zaslavsky 2018), which balance covariates between classes.

With e the propensity score, a case has weight 1 - e and a control has weight e. With more classes,
a sample of class k has weight (1 / e_k) / sum(1 / e_j) (Li and Li 2019).
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import optimize, special
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.preprocessing import SplineTransformer, StandardScaler

from biomm.stats.terms import build_candidate_terms, select_terms

# Linear and spline terms share one ridge penalty. Scaling up the linear terms leaves them nearly
# unpenalized, which makes the weighted covariate means of the classes equal.
LINEAR_TERM_SCALE = 10
SPLINE_KNOTS = 5
MIN_SPLINE_VALUES = 10
MIN_OVERLAP = 0.1
MIN_EFFECTIVE_CLASS_SIZE = 5
MAX_SELECTION_ROUNDS = 2
MIN_PROPENSITY = 1e-12


class BalancingWeights(NamedTuple):
    weights: np.ndarray
    is_balanced: bool  # False if no weights can balance the covariates
    propensity_scores: np.ndarray  # the expected target given the covariates; a column a class
    terms: np.ndarray  # (sample_count, term_count): the design of the propensity model


def compute_effective_sample_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def _scale_terms(terms: np.ndarray) -> np.ndarray:
    return StandardScaler().fit_transform(terms) * LINEAR_TERM_SCALE


def expand_splines(design: np.ndarray) -> np.ndarray:
    """Return the standardized columns of `design`, and cubic B-splines of the continuous ones."""
    design = design[:, np.ptp(design, axis=0) > 0]
    if not design.size:
        return design
    is_continuous = np.array([len(np.unique(column)) >= MIN_SPLINE_VALUES for column in design.T])
    terms = [_scale_terms(design)]
    if is_continuous.any():
        splines = SplineTransformer(SPLINE_KNOTS, knots="quantile")
        terms.append(splines.fit_transform(design[:, is_continuous]))
    return np.hstack(terms)


def compute_overlap_weights(design: np.ndarray, labels: np.ndarray) -> BalancingWeights:
    """Balance the columns of `design`. If all are constant, all weights are 1."""
    return _balance_terms(expand_splines(design), labels)


def compute_adaptive_overlap_weights(design: np.ndarray, labels: np.ndarray) -> BalancingWeights:
    """As `compute_overlap_weights`, with the interactions and steps that `labels` depend on."""
    balancing = compute_overlap_weights(design, labels)
    candidates = build_candidate_terms(design)
    for _ in range(MAX_SELECTION_ROUNDS):
        if not balancing.is_balanced:
            break
        scores = balancing.propensity_scores
        selected = select_terms(candidates, balancing.terms, labels - scores, scores * (1 - scores))
        if not selected.size:
            break
        balancing = extend_overlap_weights(balancing, selected, labels)
    return balancing


def extend_overlap_weights(
    balancing: BalancingWeights, terms: np.ndarray, labels: np.ndarray
) -> BalancingWeights:
    """Balance the means of `terms` as well."""
    return _balance_terms(np.hstack([balancing.terms, _scale_terms(terms)]), labels)


def _fit_propensity_scores(terms: np.ndarray, labels: np.ndarray) -> np.ndarray:
    model = LogisticRegression(solver="newton-cholesky", max_iter=200).fit(terms, labels)
    return model.predict_proba(terms).clip(MIN_PROPENSITY, 1 - MIN_PROPENSITY)


def _has_overlap(weights: np.ndarray, codes: np.ndarray) -> bool:
    """Return whether overlap `weights` leave enough of each class of the consecutive `codes`."""
    sizes = np.bincount(codes)
    overlap = weights.sum() * np.mean(1 / sizes)  # 1 if the covariates are uninformative
    class_size = min(
        compute_effective_sample_size(weights[codes == code]) for code in range(len(sizes))
    )
    required_size = min(MIN_EFFECTIVE_CLASS_SIZE, sizes.min() / 2)
    return bool(overlap >= MIN_OVERLAP and class_size >= required_size)


def _balance_terms(terms: np.ndarray, labels: np.ndarray) -> BalancingWeights:
    is_nonconstant = bool(np.ptp(labels))  # one cohort of a pool may lack a class
    if not (terms.size and is_nonconstant):
        return BalancingWeights(
            np.ones(len(labels)), is_nonconstant, np.full(len(labels), labels.mean()), terms
        )
    propensity_scores = _fit_propensity_scores(terms, labels)[:, 1]
    weights = np.abs(labels - propensity_scores)
    is_balanced = _has_overlap(weights, labels.astype(np.int64))
    return BalancingWeights(weights, is_balanced, propensity_scores, terms)


def fit_class_propensity_scores(terms: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """Regress `indicators`, of samples x classes, on `terms`. An absent class gets nearly 0."""
    scores = np.tile(indicators.mean(axis=0).clip(MIN_PROPENSITY), (len(indicators), 1))
    if terms.size:
        scores[:, indicators.any(axis=0)] = _fit_propensity_scores(terms, indicators.argmax(axis=1))
    return scores


def _center_by_tilting(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Tilt `weights` until `terms` have weighted means near 0, keeping their sum.

    This is entropy balancing (Hainmueller 2012), with the ridge penalty of the propensity model.
    """
    log_weights = np.log(weights)
    penalty = 1 / compute_effective_sample_size(weights)

    def compute_loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        exponents = log_weights + terms @ slopes
        loss = special.logsumexp(exponents) + penalty * slopes @ slopes / 2
        return loss, special.softmax(exponents) @ terms + penalty * slopes

    slopes = optimize.minimize(compute_loss, np.zeros(terms.shape[1]), jac=True).x
    return special.softmax(log_weights + terms @ slopes) * weights.sum()


def compute_class_overlap_weights(design: np.ndarray, indicators: np.ndarray) -> BalancingWeights:
    """Balance the columns of `design` among the classes of `indicators`, of samples x classes."""
    terms = expand_splines(design)
    scores = fit_class_propensity_scores(terms, indicators)
    if not terms.size:
        return BalancingWeights(np.ones(len(indicators)), True, scores, terms)
    classes, codes = np.unique(indicators.argmax(axis=1), return_inverse=True)
    inverses = 1 / scores[:, classes]
    weights = inverses[np.arange(len(codes)), codes] / inverses.sum(axis=1)
    if not _has_overlap(weights, codes):
        return BalancingWeights(weights, False, scores, terms)
    # For more than two classes, the means are equal only in expectation.
    centered = terms - np.average(terms, axis=0, weights=weights)
    for code in range(len(classes)):
        is_member = codes == code
        weights[is_member] = _center_by_tilting(weights[is_member], centered[is_member])
    weights = weights.clip(MIN_PROPENSITY)
    return BalancingWeights(weights, _has_overlap(weights, codes), scores, terms)
