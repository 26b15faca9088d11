"""Gather a node's sort keys into a block of rows x LANES features."""

from typing import Any

import numpy as np

from biomm.learners.forest.layout import SAMPLE_SHIFT
from biomm.learners.kernels.compile import compile_function, compile_inline
from biomm.learners.kernels.lanes import (
    LANES,
    interleave_lanes,
    load_quarters,
    load_vector,
    store_vector,
)

# Transposing all samples with vector shuffles costs as much as copying this fraction one by one.
MIN_TRANSPOSE_FRACTION = 1 / 16


@compile_inline
def _shuffle_eight(eight: Any) -> tuple[Any, ...]:
    a, b = interleave_lanes(eight[0], eight[4])
    c, d = interleave_lanes(eight[1], eight[5])
    e, f = interleave_lanes(eight[2], eight[6])
    g, h = interleave_lanes(eight[3], eight[7])
    return a, b, c, d, e, f, g, h


@compile_inline
def _get_four_features(ranks: np.ndarray, features: np.ndarray, first: int) -> tuple[Any, ...]:
    # Lanes past the last feature repeat it. Their gains are never read.
    last = len(features) - 1
    return (
        ranks[features[min(first, last)]],
        ranks[features[min(first + 1, last)]],
        ranks[features[min(first + 2, last)]],
        ranks[features[min(first + 3, last)]],
    )


@compile_inline
def _load_four(four: Any, vector_index: int) -> tuple[Any, ...]:
    a, b, c, d = four
    return (
        load_vector(a, vector_index),
        load_vector(b, vector_index),
        load_vector(c, vector_index),
        load_vector(d, vector_index),
    )


@compile_function
def _transpose_ranks(ranks: np.ndarray, features: np.ndarray, planes: np.ndarray) -> None:
    """Transpose eight features into each plane, with three perfect shuffles."""
    for first in range(0, len(features), 8):
        low = _get_four_features(ranks, features, first)
        high = _get_four_features(ranks, features, first + 4)
        plane = planes[first // 8]
        for vector_index in range(ranks.shape[1] // LANES):
            eight = _load_four(low, vector_index) + _load_four(high, vector_index)
            eight = _shuffle_eight(_shuffle_eight(_shuffle_eight(eight)))
            for offset in range(8):
                store_vector(plane, 8 * vector_index + offset, eight[offset])


@compile_function
def _copy_ranks(
    ranks: np.ndarray, features: np.ndarray, rows: np.ndarray, block: np.ndarray
) -> None:
    for row in range(len(rows)):
        sample = np.uint64(rows[row] >> SAMPLE_SHIFT)
        for lane in range(len(features)):
            block[row, lane] = ranks[features[lane], sample]


@compile_function
def gather_keys(
    ranks: np.ndarray, features: np.ndarray, rows: np.ndarray, planes: np.ndarray, block: np.ndarray
) -> None:
    if len(rows) >= MIN_TRANSPOSE_FRACTION * ranks.shape[1]:
        _transpose_ranks(ranks, features, planes)
        for row in range(len(rows)):
            sample_ranks = load_quarters(planes, rows[row] >> SAMPLE_SHIFT)
            store_vector(block, row, sample_ranks | np.uint32(rows[row]))
    else:
        _copy_ranks(ranks, features, rows, block)
        for row in range(len(rows)):
            store_vector(block, row, load_vector(block, row) | np.uint32(rows[row]))
