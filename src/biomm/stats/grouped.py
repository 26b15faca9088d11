"""Operations on samples that belong to groups, such as cohorts."""

import numpy as np


def list_group_indices(codes: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each group, in ascending order of the codes."""
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def build_indicators(codes: np.ndarray) -> np.ndarray:
    """Return samples x groups, without the first group's column."""
    return (codes[:, None] == np.unique(codes)[1:]).astype(float)


def center_within_groups(
    values: np.ndarray, codes: np.ndarray, fitted_count: int | None = None
) -> np.ndarray:
    """Shift each group of `values`, whose first axis is the samples, to the overall mean.

    The means are those of the first `fitted_count` samples, or of all. A group that has none of
    these samples is unchanged.
    """
    fitted, fitted_codes = values[:fitted_count], codes[:fitted_count]
    groups = np.unique(fitted_codes)
    if len(groups) < 2:
        return values
    centered = values.astype(float)
    overall_mean = fitted.mean(axis=0)
    for code in groups:
        centered[codes == code] += overall_mean - fitted[fitted_codes == code].mean(axis=0)
    return centered
