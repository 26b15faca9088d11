"""Recognize the follow-up time and the event of an endpoint among a sample table's columns."""

import re
from typing import NamedTuple

import pandas as pd

from biomm.io.tables import normalize_values, parse_numbers

TIME_WORDS = {"time", "tte"}
UNIT_WORDS = {"day", "days", "weeks", "month", "months", "mos", "year", "years", "yrs", "duration"}
FOLLOW_UP_WORDS = {"followup", "follow", "fu", "tte", "event"}
CENSORING_WORDS = {"censor", "censored", "censoring", "cens", "cnsr"}
EVENT_WORDS = {"event", "status", "stat", "indicator", "ind", *CENSORING_WORDS}
DEATH_WORDS = {"vital", "death", "dead", "died", "deceased", "mortality"}
OVERALL_SURVIVAL_WORDS = {"os", "overall", "survival", "surv", *DEATH_WORDS}
OTHER_ENDPOINT_WORDS = {"pfs", "pfi", "dfs", "dfi", "dss", "rfs", "efs", "dmfs", "mfs", "ttp"}
SURVIVAL_WORDS = FOLLOW_UP_WORDS | OVERALL_SURVIVAL_WORDS | OTHER_ENDPOINT_WORDS
FILLER_WORDS = {"to", "in", "of", "last", "free", "up", "contact", "tumor", "t", "e", "ch1"}
GENERIC_WORDS = FILLER_WORDS.union(
    TIME_WORDS, UNIT_WORDS, FOLLOW_UP_WORDS, EVENT_WORDS, OVERALL_SURVIVAL_WORDS
)
# Names without a separator, such as futime, fustat and survtime.
COMPOUND_NAME = re.compile(r"(fu|os|surv|survival|[pdre]fs)(time|stat|status|event|days|months)")
MIN_TIME_VALUE_COUNT = 5


class _ColumnName(NamedTuple):
    endpoint: set[str]  # empty for overall survival, which is also the unnamed endpoint
    is_time: bool
    is_survival_time: bool  # by its name alone
    is_event: bool


def _split_words(name: str) -> set[str]:
    words: set[str] = set()
    for word in re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()):
        match = COMPOUND_NAME.fullmatch(word)
        words.update(match.groups() if match else [word])
    return words


def _parse_name(name: str) -> _ColumnName:
    words = _split_words(name)
    endpoint = words - GENERIC_WORDS
    has_time_word = bool(words & TIME_WORDS)
    is_duration = bool(words & (TIME_WORDS | UNIT_WORDS)) and "age" not in words
    if words & SURVIVAL_WORDS:
        is_survival_time = is_duration or endpoint <= OTHER_ENDPOINT_WORDS
    else:  # days_to_relapse or time, but not smoking_years or reaction_time
        is_survival_time = (is_duration and "to" in words) or (has_time_word and not endpoint)
    is_event = bool(endpoint or words & (EVENT_WORDS | SURVIVAL_WORDS))
    return _ColumnName(endpoint, has_time_word or is_survival_time, is_survival_time, is_event)


def _is_time_column(values: pd.Series) -> bool:
    if not _parse_name(str(values.name)).is_time:
        return False
    numbers = parse_numbers(values)
    return numbers.count() > values.count() / 2 and numbers.nunique() >= MIN_TIME_VALUE_COUNT


def _is_event_column(values: pd.Series) -> bool:
    if not _parse_name(str(values.name)).is_event:
        return False
    levels = set(normalize_values(values).dropna())
    return 0 < len(levels) < MIN_TIME_VALUE_COUNT and "control" not in levels


def find_endpoint_pairs(samples: pd.DataFrame, column: str) -> list[tuple[str, str]]:
    """Return each (event column, time column) that includes `column`."""
    endpoint = _parse_name(column).endpoint
    others = [name for name in samples if name != column and _parse_name(name).endpoint == endpoint]
    if _is_time_column(samples[column]):
        return [(name, column) for name in others if _is_event_column(samples[name])]
    if _is_event_column(samples[column]):
        return [(column, name) for name in others if _is_time_column(samples[name])]
    return []


def is_survival_time(values: pd.Series) -> bool:
    """Return whether `values` is named as a time that may be censored, such as OS.time."""
    return _parse_name(str(values.name)).is_survival_time and _is_time_column(values)


def is_censoring_indicator(name: str) -> bool:
    return bool(_split_words(name) & CENSORING_WORDS)
