"""Subgroups of cases, which differ from the controls in different categories.

If all cases have the same shift, they vary no more than controls do. Each direction in which they
have significantly more variance adds a cluster. A sample may be in several subgroups, or in none.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.cluster import KMeans

DIRECTION_PERMUTATION_COUNT = 499
RECURRENCE_PERMUTATION_COUNT = 1999
SIGNIFICANCE_LEVEL = 0.01
BOOTSTRAP_COUNT = 30
MAX_SUBGROUP_COUNT = 4
MIN_CLASS_SIZE = 20
MIN_DISTANCE = 1  # Mahalanobis, from the controls; a closer cluster is the unaffected cases
MEMBERSHIP_THRESHOLD = 0.5
COVARIANCE_RIDGE = 1e-6


class Subgroups(NamedTuple):
    origin: np.ndarray  # (category_count,): the mean of the controls
    centroids: np.ndarray  # (subgroup_count, category_count), relative to `origin`
    projections: np.ndarray  # (subgroup_count, category_count): the dual basis of `centroids`

    def compute_coordinates(self, scores: np.ndarray) -> np.ndarray:
        """Return samples x subgroups: 0 at the controls' mean, and 1 at a subgroup's centroid."""
        return (scores - self.origin) @ self.projections.T

    def compute_membership(self, scores: np.ndarray) -> np.ndarray:
        return self.compute_coordinates(scores) > MEMBERSHIP_THRESHOLD


def _compute_covariance(scores: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.cov(scores.T)) + COVARIANCE_RIDGE * np.eye(scores.shape[1])


def _center_within_classes(scores: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    case_means = scores[is_case].mean(axis=0)
    control_means = scores[~is_case].mean(axis=0)
    return scores - np.where(is_case[:, None], case_means, control_means)


def _compute_variance_ratios(residuals: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """Return the generalized eigenvalues of the cases' and the controls' covariance, ascending."""
    case_covariance = _compute_covariance(residuals[is_case])
    control_covariance = _compute_covariance(residuals[~is_case])
    return eigh(case_covariance, control_covariance, eigvals_only=True)


def _count_excess_variance_directions(
    scores: np.ndarray, is_case: np.ndarray, rng: np.random.Generator
) -> int:
    """Count the variance ratios that exceed the permutation null of the largest one."""
    residuals = _center_within_classes(scores, is_case)
    null_maxima = [
        _compute_variance_ratios(residuals, rng.permutation(is_case))[-1]
        for _ in range(DIRECTION_PERMUTATION_COUNT)
    ]
    threshold = np.quantile(null_maxima, 1 - SIGNIFICANCE_LEVEL, method="higher")
    return int((_compute_variance_ratios(residuals, is_case) > threshold).sum())


def _cluster_cases(scores: np.ndarray, is_case: np.ndarray, cluster_count: int) -> Subgroups:
    """Run k-means on the cases, whitened by the controls. The largest cluster comes first."""
    origin = scores[~is_case].mean(axis=0)
    cholesky = np.linalg.cholesky(_compute_covariance(scores[~is_case]))
    whitened = np.linalg.solve(cholesky, (scores[is_case] - origin).T).T
    model = KMeans(cluster_count, n_init=10, random_state=0).fit(whitened)
    sizes = np.bincount(model.labels_, minlength=cluster_count)
    centers = model.cluster_centers_[np.argsort(-sizes)]
    centers = centers[np.linalg.norm(centers, axis=1) >= MIN_DISTANCE]
    projections = np.linalg.pinv(centers).T @ np.linalg.inv(cholesky)
    return Subgroups(origin, centers @ cholesky.T, projections)


def _compute_best_jaccard_indices(membership: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Match each column of `membership` to its most similar column of `candidates`."""
    intersections = membership.T.astype(float) @ candidates
    unions = membership.sum(axis=0)[:, None] + candidates.sum(axis=0) - intersections
    return (intersections / unions.clip(1)).max(axis=1, initial=0)


def find_subgroups(
    scores: np.ndarray, is_case: np.ndarray, rng: np.random.Generator
) -> tuple[Subgroups, np.ndarray]:
    """Return the subgroups, and each one's mean Jaccard index over bootstraps.

    `scores` is samples x categories.
    """
    direction_count = 0
    if min(is_case.sum(), (~is_case).sum()) >= max(MIN_CLASS_SIZE, 2 * scores.shape[1]):
        direction_count = _count_excess_variance_directions(scores, is_case, rng)
    if not direction_count:
        return Subgroups(scores.mean(axis=0), scores[:0], scores[:0]), np.empty(0)
    cluster_count = min(direction_count + 1, MAX_SUBGROUP_COUNT)
    subgroups = _cluster_cases(scores, is_case, cluster_count)
    membership = subgroups.compute_membership(scores[is_case])
    jaccard_indices = []
    for _ in range(BOOTSTRAP_COUNT):
        in_bag_indices = np.concatenate(
            [rng.choice(np.flatnonzero(mask), mask.sum()) for mask in (is_case, ~is_case)]
        )
        refit = _cluster_cases(scores[in_bag_indices], is_case[in_bag_indices], cluster_count)
        jaccard_indices.append(
            _compute_best_jaccard_indices(membership, refit.compute_membership(scores[is_case]))
        )
    return subgroups, np.mean(jaccard_indices, axis=0)


def compute_recurrence_p_values(
    subgroups: Subgroups, scores: np.ndarray, is_case: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Test, for each subgroup, whether cases have more variance along it than controls."""
    squares = np.square(_center_within_classes(subgroups.compute_coordinates(scores), is_case))
    permuted = [rng.permutation(is_case) for _ in range(RECURRENCE_PERMUTATION_COUNT)]
    sums = np.array([is_case, *permuted]) @ squares
    return (sums >= sums[0]).mean(axis=0)
