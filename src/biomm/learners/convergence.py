"""Report a solver that reached its iteration limit."""

import warnings

lazy from sklearn.exceptions import ConvergenceWarning


def warn_iteration_limit(solver: str, max_iterations: int) -> None:
    """Issue a ConvergenceWarning at the caller of `fit`."""
    warnings.warn(
        f"The {solver} solver did not converge within max_iterations={max_iterations}. "
        "Its scores may be inaccurate.",
        ConvergenceWarning,
        stacklevel=3,
    )
