import pandas as pd
import pytest

from biomm.study.draft_outcome import OutcomeOptions, draft_outcome
from biomm.utils.errors import InputError

TIMES = list(range(10, 130, 10))
EVENTS = [0, 1] * 6
VITAL_STATUSES = ["Alive", "Dead"] * 6


def draft(columns, outcome, **options):
    samples = pd.DataFrame(columns, dtype=object).astype("string")
    return draft_outcome(samples, "samples.csv", OutcomeOptions(outcome=outcome, **options))


@pytest.mark.parametrize(
    ("time", "event", "values", "case"),
    [
        ("time", "event", EVENTS, "1"),
        ("time", "status", EVENTS, "1"),
        ("OS.time", "OS", EVENTS, "1"),
        ("OS", "OS_event", EVENTS, "1"),
        ("futime", "fustat", EVENTS, "1"),
        ("survTime", "death", ["no", "yes"] * 6, "yes"),
        ("days_to_death", "vital_status", VITAL_STATUSES, "dead"),
        ("days_to_death", "vital_status", ["living", "deceased"] * 6, "deceased"),
        ("OS_MONTHS", "OS_STATUS", ["0:LIVING", "1:DECEASED"] * 6, "1:deceased"),
        ("overall survival days", "overall survival event", EVENTS, "1"),
        ("follow_up_years", "died", [False, True] * 6, "true"),
        ("t.dmfs", "e.dmfs", EVENTS, "1"),
        ("time_to_diabetes", "diabetes", EVENTS, "1"),
        ("days_to_tumor_recurrence", "recurrence_status", EVENTS, "1"),
    ],
)
def test_either_column_of_a_pair_gives_a_survival_outcome(time, event, values, case):
    columns = {"age": TIMES, "sex": EVENTS, "PFS.time": TIMES, "PFS": EVENTS}
    columns |= {time: TIMES, event: values}
    for name in (time, event):
        assert draft(columns, name) == {"column": event, "time": time, "case": [case]}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"smoking": EVENTS, "smoking_years": TIMES}, {"case": ["1"]}),
        ({"status": ["control", "case"] * 6, "time": TIMES}, {"case": ["case"]}),
        ({"diagnosis": EVENTS, "time": TIMES, "event": EVENTS}, {"case": ["1"]}),
        ({"age": TIMES, "time": TIMES, "event": EVENTS}, {"continuous": True}),
        ({"age_at_death": TIMES, "status": EVENTS}, {"continuous": True}),
        ({"reaction_time": TIMES, "status": EVENTS}, {"continuous": True}),
        ({"bmi_followup": TIMES}, {"continuous": True}),
        ({"waist_to_hip": TIMES}, {"continuous": True}),
        ({"dose": [0.5, 1, 2] * 4}, {"continuous": True}),
        ({"grade": ["10", "2", "2.0", "1", None, "1"] * 2}, {"classes": ["1", "2", "10"]}),
        ({"continent": ["EUR", "AFR", "eur", "EAS"] * 3}, {"classes": ["AFR", "EAS", "EUR"]}),
    ],
)
def test_other_outcomes_have_no_time(columns, expected):
    name = next(iter(columns))
    assert draft(columns, name) == {"column": name, **expected}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("status", {"outcome_type": "binary"}, {"case": ["1"]}),
        ("status", {"time": "X"}, {"time": "x", "case": ["1"]}),
        ("x", {"outcome_type": "multiclass"}, {"classes": list(map(str, TIMES))}),
        ("grade", {"exclude": ("X",)}, {"classes": ["1", "2", "3"], "exclude": ["X"]}),
        (
            "grade",
            {"case": ("3",), "control": ("1",)},
            {"case": ["3"], "control": ["1"], "exclude": ["2", "x"]},
        ),
    ],
)
def test_options_override_the_inference(name, options, expected):
    columns = {"status": EVENTS, "time": TIMES, "x": TIMES, "grade": [1, 2, 3, "x"] * 3}
    assert draft(columns, name, **options) == {"column": name, **expected}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"OS.time": TIMES}, "other column was not found"),
        ({"time": TIMES, "relapse": EVENTS}, "other column was not found"),
        ({"time": TIMES, "status": [1, 2] * 6}, "which value of 'status' is the event"),
        ({"time": TIMES, "censored": EVENTS}, "which value of 'censored' is the event"),
        ({"OS": EVENTS, "OS_days": TIMES, "OS_months": TIMES}, "Several columns"),
        (
            {
                "vital_status": VITAL_STATUSES,
                "days_to_death": [time if time % 20 == 0 else None for time in TIMES],
                "days_to_last_followup": [time if time % 20 else None for time in TIMES],
            },
            "'days_to_death' of samples.csv is empty for one value of 'vital_status'",
        ),
        ({"name": [f"s{index}" for index in range(40)]}, "40 different values"),
    ],
)
def test_an_undetermined_outcome_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        draft(columns, next(iter(columns)))
