"""Arithmetic on float32 rows that are padded to whole vectors."""

from typing import Any

import numpy as np

from biomm.learners.kernels.compile import compile_function, compile_inline
from biomm.learners.kernels.lanes import (
    LANES,
    broadcast_scalar,
    load_vector,
    maximum,
    minimum,
    multiply_add,
    store_vector,
    sum_lanes,
)


@compile_inline
def create_zero_vector() -> Any:
    return broadcast_scalar(np.float32(0))


@compile_inline
def sum_row(row: np.ndarray) -> np.float32:
    sums = create_zero_vector()
    for vector_index in range(len(row) // LANES):
        sums = sums + load_vector(row, vector_index)
    return sum_lanes(sums)


@compile_inline
def compute_dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    sums = create_zero_vector()
    for vector_index in range(len(first) // LANES):
        sums = multiply_add(
            load_vector(first, vector_index), load_vector(second, vector_index), sums
        )
    return sum_lanes(sums)


@compile_inline
def add_multiple(target: np.ndarray, row: np.ndarray, factor: float) -> None:
    for vector_index in range(len(row) // LANES):
        store_vector(
            target,
            vector_index,
            multiply_add(load_vector(row, vector_index), factor, load_vector(target, vector_index)),
        )


@compile_function
def compute_products(
    rows: np.ndarray,
    row_indices: np.ndarray,
    weights: np.ndarray,
    use_squares: bool,
    out: np.ndarray,
) -> None:
    """Set the columns `row_indices` of `out` to those of weights @ rows.T or weights @ (rows**2).T.

    len(weights) is a multiple of 3: three sums and a row's values fill the 16 registers of AVX2.
    For so few rows of weights, BLAS spends longer on packing than on multiplying.
    """
    for row_index in row_indices:
        row = rows[row_index]
        for first in range(0, len(weights), 3):
            a = b = c = create_zero_vector()
            for vector_index in range(len(row) // LANES):
                values = load_vector(row, vector_index)
                if use_squares:
                    values = values * values
                a = multiply_add(values, load_vector(weights[first], vector_index), a)
                b = multiply_add(values, load_vector(weights[first + 1], vector_index), b)
                c = multiply_add(values, load_vector(weights[first + 2], vector_index), c)
            out[first, row_index] = sum_lanes(a)
            out[first + 1, row_index] = sum_lanes(b)
            out[first + 2, row_index] = sum_lanes(c)


@compile_inline
def clip_exponent(exponent: Any) -> Any:
    """Clip to the range of `approximate_exp`."""
    return minimum(maximum(exponent, -32), 32)


@compile_inline
def _approximate_expm1(exponent: Any) -> Any:
    """Return exp(exponent) - 1 by its Taylor series, for exponents in [-0.5, 0.5]."""
    series = broadcast_scalar(np.float32(1 / 720))
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0):
        series = multiply_add(series, exponent, broadcast_scalar(np.float32(coefficient)))
    return series * exponent


@compile_inline
def approximate_exp(exponent: Any) -> Any:
    """Return exp(x) as exp(x / 64) squared 6 times, with x clipped to [-32, 32].

    The relative error is under 1e-5 for |x| < 16, and under 2e-4 up to the limits.
    """
    power = _approximate_expm1(clip_exponent(exponent) * np.float32(1 / 64)) + 1
    for _ in range(6):
        power = power * power
    return power


@compile_inline
def approximate_sigmoid(log_odds: Any) -> Any:
    """Return the sigmoid to about 1e-6, from exp(-x / 32) squared 5 times."""
    expm1 = _approximate_expm1(minimum(maximum(log_odds, -16), 16) * np.float32(-1 / 32))
    for _ in range(5):  # exp - 1 keeps the digits that squaring would lose
        expm1 = expm1 * (expm1 + 2)
    return broadcast_scalar(np.float32(1)) / (maximum(expm1, -1) + 2)
