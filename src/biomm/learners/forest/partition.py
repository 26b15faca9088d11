"""Partition a node's samples between its two children."""

import numpy as np

from biomm.learners.forest.layout import SAMPLE_SHIFT
from biomm.learners.kernels.compile import compile_function


@compile_function
def partition_rows(
    rows: np.ndarray, spare_rows: np.ndarray, values: np.ndarray, threshold: float
) -> int:
    """Move the rows with values up to `threshold` to the front, branch-free. Return their count."""
    left_count = right_count = np.uint64(0)
    for index in range(len(rows)):
        row = rows[index]
        rows[left_count] = row
        spare_rows[right_count] = row
        goes_left = np.uint64(values[np.uint64(row >> SAMPLE_SHIFT)] <= threshold)
        left_count += goes_left
        right_count += np.uint64(1) - goes_left
    right_rows = rows[left_count:]
    for index in range(len(right_rows)):
        right_rows[index] = spare_rows[index]
    return np.int64(left_count)
