"""Draft the config section `outcome` from the training samples."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from biomm.io.tables import find_column, get_column, normalize_values, parse_numbers
from biomm.outcomes.labels import normalize_config_values
from biomm.study.endpoints import find_endpoint_pairs, is_censoring_indicator, is_survival_time
from biomm.utils.errors import InputError, format_examples

OUTCOME_COLUMNS = (
    "label",
    "outcome",
    "status",
    "diagnosis",
    "disease_status",
    "phenotype",
    "event",
)
CONTROL_BY_CASE = {"1": "0", "true": "false", "yes": "no", "case": "control"}
CENSORED_BY_EVENT = {"dead": "alive", "deceased": "living", "event": "censored"}
MIN_CONTINUOUS_VALUES = 10
MAX_CLASS_COUNT = 30


@dataclass(frozen=True, kw_only=True)
class OutcomeOptions:
    """The options of `biomm init` that describe the outcome."""

    outcome: str | None = None
    outcome_type: str | None = None
    time: str | None = None
    case: tuple[str, ...] = ()
    control: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


def _has_times_for_all_levels(events: pd.Series, times: pd.Series) -> bool:
    return bool((parse_numbers(times).notna().groupby(normalize_values(events)).mean() > 0).all())


def _select_columns(
    samples: pd.DataFrame, source: str, options: OutcomeOptions
) -> tuple[str, str | None]:
    """Return the settings `column` and `time`."""
    name = options.outcome or find_column(samples.columns, *OUTCOME_COLUMNS)
    if name is None:
        raise InputError(
            "Specify the column to predict with --outcome: "
            f"one of {format_examples(samples.columns, 25)}."
        )
    column = str(get_column(samples, source, name).name)
    if options.outcome_type not in (None, "survival"):
        if options.time:
            raise InputError(f"--time conflicts with --type {options.outcome_type}.")
        return column, None
    time_column = options.time and str(get_column(samples, source, options.time).name)
    if time_column and time_column != column:
        pairs = [(column, time_column)]
    else:
        pairs = find_endpoint_pairs(samples, column)
    if not pairs:
        if time_column or options.outcome_type or is_survival_time(samples[column]):
            raise InputError(
                f"{column!r} is part of a time-to-event outcome, whose other column was not found. "
                "Specify the event's column with --outcome, and the follow-up time's with --time. "
                "If no time is censored, specify --type continuous."
            )
        return column, None
    usable = [pair for pair in pairs if _has_times_for_all_levels(*(samples[n] for n in pair))]
    if not usable:
        raise InputError(
            f"Column {pairs[0][1]!r} of {source} is empty for one value of {pairs[0][0]!r}. --time "
            "needs one column with the time to the event or, if censored, to the last follow-up."
        )
    if len(usable) > 1:
        choices = " or ".join(f"--outcome {event!r} --time {time!r}" for event, time in usable)
        raise InputError(f"Several columns fit this time-to-event outcome. Specify {choices}.")
    return usable[0]


def _list_levels(values: pd.Series) -> dict[str, str]:
    """Return the first spelling of each normalized value, in numeric or else alphabetical order."""
    spellings = values.groupby(normalize_values(values).to_numpy()).first()
    numbers = pd.to_numeric(spellings.index.to_series(), errors="coerce")
    return dict(spellings[numbers.sort_values(kind="stable").index])


def _infer_type(values: pd.Series, level_count: int, options: OutcomeOptions) -> str:
    if options.case or options.control or level_count < 3:
        return "binary"
    numbers = parse_numbers(values).dropna()
    is_mostly_numeric = len(numbers) > values.count() / 2
    if is_mostly_numeric and (level_count >= MIN_CONTINUOUS_VALUES or (numbers % 1).any()):
        return "continuous"
    return "multiclass"


def _draft_case(
    column: str, levels: set[str], is_event: bool, options: OutcomeOptions
) -> dict[str, Any]:
    known_pairs = CONTROL_BY_CASE | (CENSORED_BY_EVENT if is_event else {})
    if is_event and is_censoring_indicator(column):  # tables use 1 for either meaning
        known_pairs = CENSORED_BY_EVENT
    codes = {level.partition(":")[0]: level for level in levels}  # cBioPortal has 1:DECEASED
    case_values = list(options.case) or [
        codes[case]
        for case, control in known_pairs.items()
        if len(levels) == 2 and codes.keys() == {case, control}
    ]
    if not case_values:
        raise InputError(
            f"Specify with --case which value of {column!r} is "
            f"{'the event' if is_event else 'a case'}: {format_examples(sorted(levels), 10)}."
        )
    if not options.control:
        return {"case": case_values}
    unassigned = levels - normalize_config_values((*case_values, *options.control))
    exclude = [*options.exclude, *sorted(unassigned)]
    return {"case": case_values, "control": list(options.control), "exclude": exclude}


def draft_outcome(samples: pd.DataFrame, source: str, options: OutcomeOptions) -> dict[str, Any]:
    column, time_column = _select_columns(samples, source, options)
    values = samples[column]
    values = values[~normalize_values(values).isin(normalize_config_values(options.exclude))]
    levels = _list_levels(values)
    outcome: dict[str, Any] = {"column": column}
    outcome_type = options.outcome_type or _infer_type(values, len(levels), options)
    if time_column or outcome_type == "binary":
        if time_column:
            outcome["time"] = time_column
        outcome |= _draft_case(column, set(levels), bool(time_column), options)
    elif options.case or options.control:
        raise InputError(f"--case and --control conflict with --type {outcome_type}.")
    elif outcome_type == "continuous":
        outcome["continuous"] = True
    elif len(levels) > MAX_CLASS_COUNT and not options.outcome_type:
        raise InputError(
            f"Column {column!r} of {source} has {len(levels)} different values, such as "
            f"{format_examples(levels.values())}. If these are classes, specify --type multiclass."
        )
    else:
        outcome["classes"] = list(levels.values())
    if options.exclude:
        outcome.setdefault("exclude", list(options.exclude))
    return outcome


def describe_outcome(outcome: dict[str, Any]) -> str:
    column = repr(outcome["column"])
    if "classes" in outcome:
        return f"{column}, with the classes {format_examples(outcome['classes'], MAX_CLASS_COUNT)}"
    if "continuous" in outcome:
        return f"{column}, a number"
    condition = f"{column} is {format_examples(outcome['case'])}"
    if "time" in outcome:
        return f"the time {outcome['time']!r} to the event, which is where {condition}"
    return f"whether {condition}"
