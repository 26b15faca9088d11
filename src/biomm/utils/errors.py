"""Errors caused by invalid input."""

from collections.abc import Iterable

MAX_EXAMPLE_LENGTH = 60


class InputError(ValueError):
    """Invalid input. The message names the cause and is shown without a traceback."""


def format_examples(values: Iterable[object], max_count: int = 5) -> str:
    """List the first distinct `values`, quoted so that surrounding whitespace is visible."""
    distinct = list(dict.fromkeys(map(str, values)))
    listing = ", ".join(repr(value[:MAX_EXAMPLE_LENGTH]) for value in distinct[:max_count])
    if len(distinct) > max_count:
        return f"{listing} and {len(distinct) - max_count:,} more"
    return listing or "none"
