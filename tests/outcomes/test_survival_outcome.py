from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from survival_data import simulate_times

from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.labels import build_label_table, create_training_outcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.loss import Loss
from biomm.utils.errors import InputError

CONFIG = OutcomeConfig(column="status", case="dead", time="days")
STATUSES = ["dead"] * 6 + ["alive"] * 3
TIMES = [101, 202, 303, 404, 517, 606, 707, 808, 909]


def read_outcome(statuses=STATUSES, times=TIMES, **settings):
    config = replace(CONFIG, **settings)
    text = pd.DataFrame({"status": statuses, "days": times}, dtype="string")
    table = build_label_table(text.rename(index="s{}".format), config, "samples.csv")
    SurvivalOutcome.check_cohorts([table], [config])
    return create_training_outcome(table)


def test_a_sample_needs_both_its_time_and_its_status():
    outcome = read_outcome(
        [*STATUSES, None, "Dead", "lost"], [*TIMES, 5, None, "?"], exclude="lost"
    )
    assert outcome.times.tolist() == TIMES
    assert outcome.events.tolist() == [1] * 6 + [0] * 3


def test_the_horizon_is_fixed_in_training():
    assert read_outcome(horizon=365).horizon == 365
    assert read_outcome().select_samples(np.arange(2)).get_parameters() == {"horizon": 520}


@pytest.mark.parametrize(
    ("times", "expected"),
    [([1, 2, 3, 4, 5, 6, *[3652] * 9], 3650), ([365] * 6 + [366] * 3, 365), ([0] * 6 + [3] * 3, 1)],
)
def test_the_default_horizon_lies_within_follow_up(times, expected):
    assert read_outcome((STATUSES + ["alive"] * 6)[: len(times)], times).horizon == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [-3, *TIMES[1:]]}, "'days' of samples.csv has the negative times '-3'.*'s0'"),
        ({"times": ["> 5y", *TIMES[1:]]}, "non-numeric values '> 5y'"),
        ({"times": [None] * 9}, "'days' of samples.csv is missing or empty"),
        ({"statuses": ["alive"] * 9}, "has no events.*'dead'.*'alive'"),
        ({"times": [None] * 6 + TIMES[6:]}, "has no events among 3 samples"),
        ({"statuses": ["dead"] * 2 + ["alive"] * 7}, "too few events, 2, among 9"),
        ({"statuses": [*STATUSES[:-1], "relapsed"]}, "'alive', 'relapsed' besides"),
        ({"times": TIMES[-1:] * 6 + TIMES[:3]}, "no sample whose follow-up time outlasts"),
        ({"horizon": 1000}, "time 909, so the horizon 1000 is beyond its follow-up"),
        ({"horizon": 5}, "no events by the horizon 5: the first is at 101"),
    ],
)
def test_invalid_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        read_outcome(**arguments)


@pytest.mark.parametrize(("loss", "scale"), [(Loss.COX, 2), (Loss.SQUARED, 0.3)])
def test_calibration_recovers_the_true_risk(loss, scale):
    rng = np.random.default_rng(0)
    log_hazards = rng.normal(size=3000)
    outcome = SurvivalOutcome(simulate_times(log_hazards, rng), 0.5)
    scores = scale * log_hazards + 1
    intercept, slope = outcome.fit_calibration(scores, np.ones(3000), loss)
    risks = outcome.apply_inverse_link(intercept + slope * scores)
    np.testing.assert_allclose(risks, 1 - np.exp(-0.5 * np.exp(log_hazards)), atol=0.03)


def test_calibration_never_reverses_a_score():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=100)
    outcome = SurvivalOutcome(simulate_times(-scores, rng))
    assert 0 < outcome.fit_calibration(scores, np.ones(100), Loss.COX).slope <= 0.1
