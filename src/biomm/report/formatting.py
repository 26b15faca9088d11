"""Format numbers for the report."""

import math
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

lazy from biomm.evaluation.base import Metric

type Row = Mapping[Hashable, Any]

MISSING_TEXT = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
MIN_PRINTED_P_VALUE = 1e-4
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def is_missing(value: object) -> bool:
    return not isinstance(value, Real) or math.isnan(value)


def capitalize_first(text: str) -> str:
    """Capitalize the first character and, unlike `str.capitalize`, leave the others."""
    return text[:1].upper() + text[1:]


def quote_name(name: object) -> str:
    """Quote a user's identifier, so that a cohort called `train` does not read as a word."""
    return f"“{name}”"


def join_words(words: Iterable[str], separator: str = ", ") -> str:
    """Return "a", "a and b" or "a, b and c"."""
    *leading, last = list(words) or [""]
    return f"{separator.join(leading)} and {last}" if leading else last


def remove_macro_prefix(name: str) -> str:
    """Return a metric's label or noun as it applies to one class, and not to their mean."""
    return name.replace("Macro ", "").replace("macro ", "")


def format_quantity(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_number(value: Any, decimals: int = 2) -> str:
    if is_missing(value):
        return MISSING_TEXT
    rounded = round(value, decimals)
    return f"{rounded:z,.{decimals}f}".replace("inf", "\N{INFINITY}").replace("-", MINUS)


def format_count(value: Any) -> str:
    return format_number(value, decimals=0)


def _count_decimals(values: Iterable[Any]) -> int:
    """Return the decimals that give the largest finite value three significant digits."""
    magnitudes = [abs(value) for value in values if not is_missing(value) and math.isfinite(value)]
    return max(0, 2 - math.floor(math.log10(max(magnitudes)))) if any(magnitudes) else 0


def format_significant(value: Any) -> str:
    return format_number(value, _count_decimals([value]))


def format_percent(fraction: Any) -> str:
    return MISSING_TEXT if is_missing(fraction) else f"{fraction:.0%}"


def format_p_value(value: Any) -> str:
    if is_missing(value):
        return MISSING_TEXT
    if value < MIN_PRINTED_P_VALUE:
        return f"< {MIN_PRINTED_P_VALUE}"
    return f"{value:.2g}" if value < 0.1 else f"{value:.2f}"


def format_p_clause(value: Any) -> str:
    text = format_p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def format_exact_p_value(value: Any) -> str:
    """Format without a floor, for tests whose threshold is far below `MIN_PRINTED_P_VALUE`."""
    if is_missing(value) or value >= MIN_PRINTED_P_VALUE:
        return format_p_value(value)
    mantissa, exponent = f"{value:.1e}".split("e")
    return f"{mantissa} \N{MULTIPLICATION SIGN} 10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def format_flag(is_set: Any) -> str:
    return "yes" if is_set else "no"


def select_interval(row: Row, column: str, prefix: str = "") -> Row:
    """Return `row[column]` with `<prefix>low` and `<prefix>high`, under the usual names."""
    bounds: Row = {f"{column}_{side}": row[prefix + side] for side in ("low", "high")}
    return {column: row[column], **bounds}


def format_estimate(row: Row, column: str, decimals: int = 2, interval_label: str = "") -> str:
    """Format `row[column]`, with the interval `<column>_low` to `<column>_high` if present."""
    value, low, high = (
        format_number(row.get(column + suffix), decimals) for suffix in ("", "_low", "_high")
    )
    if low == MISSING_TEXT:
        return value
    return f"{value} ({f'{interval_label} {low} to {high}'.lstrip()})"


def format_metric(row: Row, metric: Metric, interval_label: str = "") -> str:
    if metric.column == "p_value":
        return format_p_value(row.get(metric.column))
    decimals = _count_decimals(map(row.get, metric.columns)) if metric.has_outcome_unit else 2
    return format_estimate(row, metric.column, decimals, interval_label)


def format_with_interval(row: Row, metric: Metric) -> str:
    """Format `metric` for running text: "0.60 (95% CI 0.53 to 0.67)"."""
    return format_metric(row, metric, interval_label="95% CI")
