"""Statistics of the target that several learners need."""

import numpy as np


def compute_resample_means(target: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each resample's mean target, which is its prediction if the target is constant."""
    return counts @ target / counts.sum(axis=1)


def find_nonconstant_resamples(target: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the indices of the resamples that contain more than one target value."""
    in_bag_target = np.where(counts > 0, target, np.nan)
    return np.flatnonzero(np.nanmax(in_bag_target, axis=1) > np.nanmin(in_bag_target, axis=1))


def find_resamples_with_events(events: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the indices of the resamples that contain an event and at least one other sample."""
    return np.flatnonzero((counts @ events > 0) & (np.count_nonzero(counts, axis=1) > 1))
