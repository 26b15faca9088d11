"""The base models' priors: a variance for each feature, from the evidence of each fold."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.data.feature_priors import FeaturePriors
from biomm.methods.enrichment import broadcast_to_features, compute_category_log_odds
from biomm.methods.stacked.evidence import Evidence
from biomm.stats.logistic import compute_sigmoid

# A fold gives its own variance to this fraction of the features, within the bounds of the count.
SELECTED_FRACTION = 0.02
SELECTED_COUNT_BOUNDS = (1500, 10_000)
MIN_RELATIVE_VARIANCE = 1e-4  # of a selected feature, relative to the largest
SCORE_EXPONENTS = (1, 2, 4)  # of the outside z-scores, as the weights of a score


class Prior(NamedTuple):
    """In each fold, the variances of all features sum to 1."""

    rows: np.ndarray  # of the features that any fold selects
    variances: np.ndarray  # folds x rows: in addition to the common variance
    common_fractions: np.ndarray  # of each fold: the sum of the variance that all features share


class NamedPrior(NamedTuple):
    name: str  # in the fit's remark
    weight: float  # toward which the model's stacking weight is shrunk
    prior: Prior


def build_prior(fold_variances: Iterable[np.ndarray], is_nonconstant: np.ndarray) -> Prior:
    """Keep the largest of each fold's relative variances, and replace the others by their mean."""
    candidates = np.flatnonzero(is_nonconstant)
    max_count = int(np.clip(SELECTED_FRACTION * len(candidates), *SELECTED_COUNT_BOUNDS))
    selections = []
    for all_variances in fold_variances:
        variances = all_variances[candidates].astype(float)
        variances /= variances.sum() or 1
        threshold = MIN_RELATIVE_VARIANCE * variances.max(initial=0)
        selected = np.flatnonzero(variances > threshold)
        if len(selected) > max_count:
            selected = selected[np.argpartition(-variances[selected], max_count)[:max_count]]
        other_count = len(candidates) - len(selected)
        common = max(1 - variances[selected].sum(), 0) / other_count if other_count else 0
        selections.append((candidates[selected], (variances[selected] - common).clip(0)))
    rows = np.unique(np.concatenate([fold_rows for fold_rows, _ in selections]))
    table = np.zeros((len(selections), len(rows)))
    for table_row, (fold_rows, variances) in zip(table, selections, strict=True):
        table_row[np.searchsorted(rows, fold_rows)] = variances
    return Prior(rows, table.astype(np.float32), (1 - table.sum(axis=1)).clip(0))


def _iter_enriched_variances(
    evidence: Evidence, categories: Categories, is_nonconstant: np.ndarray
) -> Iterator[np.ndarray]:
    """Give each feature the sum of its categories' squared enrichment of ridge z-scores."""
    membership = categories.build_membership_matrix(len(is_nonconstant))
    sizes = (membership @ is_nonconstant.astype(np.float32))[:, None].clip(1)
    excess = np.maximum(membership @ evidence.ridge_squares / sizes - 1, 0)
    yield from (membership.T @ (sizes * np.square(excess))).T


def _iter_top_category_variances(
    evidence: Evidence, categories: Categories
) -> Iterator[np.ndarray]:
    """Give the top categories' features their posterior probability times their effect size."""
    for z_scores, excess in zip(
        evidence.category_z_scores.swapaxes(0, 1),
        evidence.category_excess.swapaxes(0, 1),
        strict=True,
    ):
        expected = compute_sigmoid(compute_category_log_odds(z_scores)) * excess.clip(0)
        yield broadcast_to_features(categories, expected.mean(axis=1), len(evidence.z_scores))


def iter_priors(
    evidence: Evidence,
    categories: Categories,
    is_nonconstant: np.ndarray,
    feature_priors: FeaturePriors | None,
) -> Iterator[NamedPrior]:
    """Yield priors from dense to sparse, by category, and from any outside evidence."""
    squares = evidence.ridge_squares.T
    fold_count = len(squares)
    flat = Prior(np.empty(0, int), np.empty((fold_count, 0), np.float32), np.ones(fold_count))
    yield NamedPrior("all features", 3, flat)
    definitions = [
        ("weighted features", 2, squares),
        ("top features", 2, (row.astype(float) ** 3 for row in squares)),
        ("weighted categories", 1, _iter_enriched_variances(evidence, categories, is_nonconstant)),
        ("top categories", 1, _iter_top_category_variances(evidence, categories)),
    ]
    if feature_priors is not None:
        outside = np.square(feature_priors.magnitudes, dtype=float)
        definitions += [
            ("feature priors", 1, [outside**2] * fold_count),
            ("feature priors with own evidence", 1, ((outside * row) ** 2 for row in squares)),
        ]
    for name, weight, variances in definitions:
        yield NamedPrior(name, weight, build_prior(variances, is_nonconstant))


def compute_score_weights(feature_priors: FeaturePriors) -> np.ndarray:
    """Return scores x features: signed outside evidence as weights, from dense to sparse."""
    magnitudes = feature_priors.magnitudes / feature_priors.magnitudes.max()
    return feature_priors.signs * magnitudes ** np.array(SCORE_EXPONENTS)[:, None]
