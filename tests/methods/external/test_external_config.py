import pytest

from biomm.study.config import resolve_config
from biomm.utils.errors import InputError

COHORT = {"matrix": "m.csv", "samples": "s.csv"}
CONFIG = {
    "name": "study",
    "outcome": {"case": 1},
    "cohorts": {"a": COHORT},
    "adjust": {"covariates": ["age"]},
    "external_scores": {"first": "first.csv", "second": {"weights": "second.csv"}},
}
TWO_COHORTS = {"cohorts": {"a": COHORT, "b": COHORT}}


@pytest.mark.parametrize(
    ("settings", "primary", "has_training"),
    [
        ({}, ("stacked", "ridge"), True),
        ({"methods": []}, ("external", "first"), False),
        ({"methods": ["external"], "train": "a"}, ("external", "first"), False),
        ({"methods": [], **TWO_COHORTS}, ("external", "first"), False),
        ({"methods": [], "train": "a", **TWO_COHORTS}, ("external", "first"), True),
    ],
)
def test_the_methods_and_cohorts_decide_whether_anything_trains(settings, primary, has_training):
    config = resolve_config(CONFIG | settings)
    assert config.primary_predictor == primary
    assert config.has_training == has_training
    assert (("covariates", "logit") in config.predictors) == has_training
    assert config.external_scores["first"].weights == "first.csv"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": [], "external_scores": {}}, "needs a method to train"),
        ({"external_scores": {"../a": "a.csv"}}, "does not match"),
        ({"external_scores": {"a": {"weight": "a.csv"}}}, "Did you mean 'weights'"),
        ({"external_scores": {"a": {"weights": "a.csv", "link": "probit"}}}, "a.link"),
    ],
)
def test_invalid_sections_are_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        resolve_config(CONFIG | settings)
