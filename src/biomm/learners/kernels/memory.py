"""Arrays that are aligned and padded for vector loads."""

from math import prod

import numpy as np
from numpy.typing import DTypeLike

from biomm.learners.kernels.compile import compile_kernel
from biomm.learners.kernels.lanes import LANES

CACHE_LINE_BYTES = 64


def round_up_to_lanes(element_count: int) -> int:
    return -(-element_count // LANES) * LANES


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return zeros that start at a cache line. A load across two lines takes twice as long."""
    byte_count = prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(shape)


def pad_rows(values: np.ndarray) -> np.ndarray:
    """Return a float32 copy whose rows are zero-padded to a multiple of LANES."""
    padded = allocate_aligned((*values.shape[:-1], round_up_to_lanes(values.shape[-1])), np.float32)
    padded[..., : values.shape[-1]] = values
    return padded


@compile_kernel
def _copy_columns(source: np.ndarray, columns: np.ndarray, destination: np.ndarray) -> None:
    for row in range(len(source)):
        for index in range(len(columns)):
            destination[row, index] = source[row, columns[index]]


def take_columns(source: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return source[:, columns], with rows zero-padded to a multiple of LANES."""
    destination = allocate_aligned((len(source), round_up_to_lanes(len(columns))), source.dtype)
    _copy_columns(source, columns.astype(np.uint32), destination)
    return destination
