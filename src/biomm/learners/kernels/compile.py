"""The decorators that compile kernels.

Two private parts of numba are used here, each for speed: the option `_nrt` and `Dispatcher._cache`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from biomm.learners.kernels.cache import KernelCache

# Callers allocate all memory, so reference counting (10% of a tree's time) is disabled.
_njit: Any = partial(numba.njit, nogil=True, error_model="numpy", _nrt=False)

# For functions that only compiled code calls.
compile_function: Any = _njit()
compile_inline: Any = _njit(forceinline=True)


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and cache its machine code. It must not allocate."""
    dispatcher = _njit()(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher
