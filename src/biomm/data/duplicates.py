"""Find samples that come from one person: technical replicates, or repeated visits.

The statistic is a pair's squared distance, relative to the squared distance from either sample to
its k-th nearest neighbor. A cluster of similar people has short distances throughout, so the ratio
stays near 1; samples of one person are much closer to each other than to anyone else.
"""

from collections.abc import Sequence

import numpy as np

from biomm.data.matrix import FeatureMatrix, select_evenly
from biomm.stats.scaling import Standardizer

MIN_FEATURES = 20
MAX_CANDIDATE_FEATURES = 20_000
MAX_FEATURES = 2000  # those that vary most, in which people differ by more than the noise
MAX_Z_SCORE = 3  # limits the influence of outliers, which unrelated samples can share
NEIGHBOR_RANK = 6  # up to this many samples of one person are found
BLOCK_SAMPLES = 1000
# Each threshold on the ratio applies if at least the given fraction of all samples has a partner
# below it. Single pairs of distinct people reach 0.4; many such pairs mean repeated measurements.
THRESHOLDS = {0.35: 0, 0.6: 0.15, 0.85: 0.4}
SAMPLING_MARGIN = 3  # in standard errors of a log ratio, which matter with few features


def _compute_profiles(matrices: Sequence[FeatureMatrix]) -> np.ndarray:
    """Return samples x features, standardized within each cohort to remove its batch."""
    rows = select_evenly(matrices[0].feature_count, MAX_CANDIDATE_FEATURES)
    scales = np.concatenate(
        [
            Standardizer.fit_transform(block)[0].scales
            for _, block in matrices[0].select_features(rows).iter_blocks()
        ]
    )
    rows = rows[np.isfinite(scales)]
    order = np.argsort(-scales[np.isfinite(scales)], kind="stable")
    rows = np.sort(rows[order[:MAX_FEATURES]])
    standardized = [Standardizer.fit_transform(matrix.read(rows))[1] for matrix in matrices]
    return np.hstack(standardized).clip(-MAX_Z_SCORE, MAX_Z_SCORE).T


def _find_neighbors(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's nearest neighbors and their squared distances, in any order."""
    norms = np.square(profiles).sum(axis=1)
    neighbors = []
    distances = []
    for start in range(0, len(profiles), BLOCK_SAMPLES):
        block = slice(start, start + BLOCK_SAMPLES)
        squares = norms[block, None] + norms - 2 * profiles[block] @ profiles.T
        np.fill_diagonal(squares[:, block], np.inf)
        neighbors.append(np.argpartition(squares, NEIGHBOR_RANK - 1)[:, :NEIGHBOR_RANK])
        distances.append(np.take_along_axis(squares, neighbors[-1], axis=1))
    return np.vstack(neighbors), np.vstack(distances)


def find_duplicate_pairs(matrices: Sequence[FeatureMatrix]) -> np.ndarray:
    """Return pairs of ascending indices into the samples of `matrices`, concatenated."""
    profiles = _compute_profiles(matrices)
    sample_count, feature_count = profiles.shape
    if feature_count < MIN_FEATURES or sample_count <= 2 * NEIGHBOR_RANK:
        return np.empty((0, 2), np.int64)
    neighbors, distances = _find_neighbors(profiles)
    radii = distances.max(axis=1)
    radii = radii.clip(max=np.median(radii))  # or two outliers of one kind would look like a pair
    ratios = distances / np.minimum(radii[:, None], radii[neighbors]).clip(1e-6)
    ratios *= np.exp(SAMPLING_MARGIN * np.sqrt(4 / feature_count))
    nearest_ratios = ratios.min(axis=1)
    threshold = max(
        ratio
        for ratio, fraction in THRESHOLDS.items()
        if np.mean(nearest_ratios < ratio) >= fraction
    )
    samples, ranks = np.nonzero(ratios < threshold)
    return np.unique(np.sort(np.column_stack([samples, neighbors[samples, ranks]])), axis=0)
