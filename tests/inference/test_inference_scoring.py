from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from saved_models import DEFAULT_ADJUSTMENT, FEATURES, save_model, simulate_cohort

from biomm.inference.inputs import score_frame
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model") / "model.npz", DEFAULT_ADJUSTMENT)[0]


@pytest.mark.parametrize(
    "config",
    [
        DEFAULT_ADJUSTMENT,
        AdjustmentConfig(("age",), standardize=False),
        AdjustmentConfig(standardize=False),
    ],
)
def test_score_frame_gives_the_workflow_scores(tmp_path, config):
    bundle, training_scores, test_scores = save_model(tmp_path / "model.npz", config)
    frozen = score_frame(bundle, simulate_cohort(0), None, "frozen", QcLog())
    by_cohort = score_frame(bundle, simulate_cohort(1), None, "auto", QcLog())
    assert frozen["score"].to_numpy() == pytest.approx(training_scores[:, 0], abs=1e-5)
    assert by_cohort["score"].to_numpy() == pytest.approx(test_scores[:, 0], abs=1e-5)


def test_scores_ignore_the_outcome_column(bundle):
    frame = simulate_cohort(1)
    expected = score_frame(bundle, frame.drop(columns="label"), None, "auto", QcLog())
    for labels in (frame["label"], 0, 1, "unknown"):
        actual = score_frame(bundle, frame.assign(label=labels), None, "auto", QcLog())
        pd.testing.assert_frame_equal(actual, expected)


def test_a_small_cohort_gets_the_frozen_adjustment(bundle):
    frame = simulate_cohort(1)[:20]
    assert set(score_frame(bundle, frame, None, "auto", QcLog())["adjustment"]) == {"frozen"}
    with pytest.raises(InputError, match="cannot be adjusted by itself: it has 20 samples"):
        score_frame(bundle, frame, None, "cohort", QcLog())


@pytest.mark.parametrize("has_level_reference", [True, False])
def test_cases_keep_their_level_unless_a_platform_shift_hides_it(tmp_path, has_level_reference):
    bundle = save_model(tmp_path / "model.npz", AdjustmentConfig(("age", "site")))[0]
    if not has_level_reference:
        bundle = replace(bundle, level_reference=None)
    cases = simulate_cohort(1).query("label == 1").copy()
    qc_log = QcLog()
    assert score_frame(bundle, cases, None, "auto", qc_log)["score"].mean() > 0.75
    assert "level_unknown" not in [record.code for record in qc_log.records]
    cases[FEATURES] += np.random.default_rng(0).normal(0, 8, 60)
    scores = score_frame(bundle, cases, None, "auto", qc_log)
    assert scores["level_weight"].max() < 0.1
    assert scores["score"].mean() == pytest.approx(0.5, abs=0.2)
    assert "level_unknown" in [record.code for record in qc_log.records]


@pytest.mark.parametrize("sample_count", [3, 80])
def test_age_in_months_is_rejected(bundle, sample_count):
    frame = simulate_cohort(1)[:sample_count]
    with pytest.raises(InputError, match="'age' is far outside the training cohort's range"):
        score_frame(bundle, frame.assign(age=12 * frame["age"]), None, "auto", QcLog())


def test_frozen_adjustment_imputes_missing_covariates_and_rejects_new_levels(bundle):
    frame = simulate_cohort(1)[:3]
    imputed = score_frame(bundle, frame.assign(age=np.nan), None, "frozen", QcLog())
    at_mean = frame.assign(age=simulate_cohort(0)["age"].mean())
    pd.testing.assert_frame_equal(imputed, score_frame(bundle, at_mean, None, "frozen", QcLog()))
    qc_log = QcLog()
    score_frame(bundle, frame.assign(site=None), None, "frozen", qc_log)
    assert [record.action for record in qc_log.records] == ["imputed"] * 3
    with pytest.raises(InputError, match="levels 'east'"):
        score_frame(bundle, frame.assign(site="east"), None, "frozen", QcLog())


def test_one_missing_level_changes_no_other_frozen_score(bundle):
    frame = simulate_cohort(1)[:5]
    expected = score_frame(bundle, frame, None, "frozen", QcLog())
    frame.loc[0, "site"] = None
    actual = score_frame(bundle, frame, None, "frozen", QcLog())
    pd.testing.assert_frame_equal(actual[1:], expected[1:])
