"""Range checks for the parameters of the bounds."""

from biomm.utils.errors import InputError

MAX_COUNT = 10**12


def check_count(name: str, value: int, minimum: int = 1, maximum: int = MAX_COUNT) -> None:
    """Require an integer in the closed interval [minimum, maximum]."""
    if not (minimum <= value <= maximum and value == int(value)):
        raise InputError(f"{name} must be an integer from {minimum:,} to {maximum:,}, got {value}.")


def check_range(name: str, value: float, minimum: float, limit: float) -> None:
    """Require a number in the half-open interval [minimum, limit)."""
    if not minimum <= value < limit:
        raise InputError(f"{name} must be at least {minimum:g} and below {limit:g}, got {value}.")
