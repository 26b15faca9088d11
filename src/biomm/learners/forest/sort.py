"""Sort all the columns of a block at once, with a bitonic network.

A comparison is a vector minimum and maximum of two rows, so nothing branches on the data.
Eight rows stay in registers for three layers of the network, which saves two stores in three.
"""

from typing import Any

import numpy as np

from biomm.learners.kernels.compile import compile_function, compile_inline
from biomm.learners.kernels.lanes import load_vector, maximum, minimum, store_vector

REGISTER_ROWS = 8


@compile_inline
def _sort_pair(a: Any, b: Any) -> tuple[Any, Any]:
    return minimum(a, b), maximum(a, b)


@compile_inline
def _sort_four(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    a, b = _sort_pair(a, b)
    c, d = _sort_pair(c, d)
    a, c = _sort_pair(a, c)
    b, d = _sort_pair(b, d)
    b, c = _sort_pair(b, c)
    return a, b, c, d


@compile_inline
def _store_merged(block: np.ndarray, rows: Any, a: Any, b: Any, c: Any, d: Any) -> None:
    a, c = _sort_pair(a, c)
    b, d = _sort_pair(b, d)
    a, b = _sort_pair(a, b)
    c, d = _sort_pair(c, d)
    store_vector(block, rows[0], a)
    store_vector(block, rows[1], b)
    store_vector(block, rows[2], c)
    store_vector(block, rows[3], d)


@compile_inline
def _merge_eight(block: np.ndarray, low: Any, high: Any, first: Any, second: Any) -> None:
    """Apply three layers: pair `first` with `second`, then sort each four into its rows."""
    a, e = _sort_pair(first[0], second[0])
    b, f = _sort_pair(first[1], second[1])
    c, g = _sort_pair(first[2], second[2])
    d, h = _sort_pair(first[3], second[3])
    _store_merged(block, low, a, b, c, d)
    _store_merged(block, high, e, f, g, h)


@compile_inline
def _get_four_rows(start: int, stride: int, end: int) -> tuple[int, ...]:
    # Rows past `end` map to one padding row, which holds the maximum key and so never moves.
    return (
        min(start, end),
        min(start + stride, end),
        min(start + 2 * stride, end),
        min(start + 3 * stride, end),
    )


@compile_inline
def _load_four(block: np.ndarray, rows: Any) -> tuple[Any, ...]:
    return (
        load_vector(block, rows[0]),
        load_vector(block, rows[1]),
        load_vector(block, rows[2]),
        load_vector(block, rows[3]),
    )


@compile_inline
def _reverse_four(four: Any) -> tuple[Any, ...]:
    return four[3], four[2], four[1], four[0]


@compile_function
def sort_columns(block: np.ndarray, row_count: int) -> None:
    """Sort the first `row_count` rows. The REGISTER_ROWS rows after them are overwritten."""
    for row in range(row_count, row_count + REGISTER_ROWS):
        store_vector(block, row, -1)

    for start in range(0, row_count, REGISTER_ROWS):
        low = _get_four_rows(start, 1, start + REGISTER_ROWS)
        high = _get_four_rows(start + 4, 1, start + REGISTER_ROWS)
        a, b, c, d = _load_four(block, low)
        e, f, g, h = _load_four(block, high)
        _merge_eight(
            block, low, high, _sort_four(a, b, c, d), _reverse_four(_sort_four(e, f, g, h))
        )

    run_length = REGISTER_ROWS
    while run_length < row_count:
        # Merge adjacent sorted runs. The upper one is read backwards.
        stride = run_length // 4
        for start in range(0, row_count - run_length, 2 * run_length):
            for offset in range(stride):
                low = _get_four_rows(start + offset, stride, row_count)
                high = _get_four_rows(start + run_length + stride - 1 - offset, stride, row_count)
                upper = _reverse_four(_load_four(block, high))
                _merge_eight(block, low, high, _load_four(block, low), upper)
        merged_count = min(
            row_count, (row_count + run_length - 1) // (2 * run_length) * 2 * run_length
        )
        while stride > REGISTER_ROWS:
            stride //= REGISTER_ROWS
            for start in range(0, merged_count, REGISTER_ROWS * stride):
                for row in range(start, start + stride):
                    low = _get_four_rows(row, stride, row_count)
                    high = _get_four_rows(row + 4 * stride, stride, row_count)
                    _merge_eight(block, low, high, _load_four(block, low), _load_four(block, high))
        # The last three layers. They are idempotent, so one that was applied above may repeat.
        for start in range(0, merged_count, REGISTER_ROWS):
            low = _get_four_rows(start, 1, start + REGISTER_ROWS)
            high = _get_four_rows(start + 4, 1, start + REGISTER_ROWS)
            _merge_eight(block, low, high, _load_four(block, low), _load_four(block, high))
        run_length *= 2
