from types import SimpleNamespace

import pandas as pd
import pytest

from biomm import InputError
from biomm.data.validation import validate_cohorts
from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.labels import build_label_table

FEATURES = ["g1"]


@pytest.mark.parametrize(
    ("settings", "complete", "incomplete", "message"),
    [
        ({"case": 1}, "01", "11", "one class only"),
        ({"classes": ("x", "y", "z")}, "xyz", "xy", "no samples of the class 'z'"),
        ({"continuous": True}, "123", "2", "not all the same"),
        ({"case": 1, "time": "time"}, "01", "00001", "too few events"),
    ],
)
def test_each_pooled_cohort_must_be_trainable(settings, complete, incomplete, message):
    config = OutcomeConfig(column="label", **settings)
    cohorts, tables = [], []
    for name, values in {"a": complete * 8, "b": incomplete * 4}.items():
        ids = [f"{name}{index}" for index in range(len(values))]
        text = pd.DataFrame({"label": list(values), "time": range(1, len(ids) + 1)}, ids)
        tables.append(build_label_table(text[list(config.columns)].astype("string"), config, name))
        cohorts.append(SimpleNamespace(name=name, source=name, samples=ids))
    with pytest.raises(InputError, match=f"The cohort b of `train` cannot be pooled.*{message}"):
        validate_cohorts(cohorts, tables, [config] * 2, FEATURES, training_count=2)
