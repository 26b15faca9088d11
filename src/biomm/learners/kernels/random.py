"""A random number generator whose state is one array element, so threads never share it."""

import numpy as np

from biomm.learners.kernels.compile import compile_function


@compile_function
def draw_integer(state: np.ndarray, limit: int) -> np.uint64:
    """Draw uniformly from [0, limit) with SplitMix64. `limit` is below 2**32."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)
