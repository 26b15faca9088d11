import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from biomm.outcomes import OUTCOME_TYPES
from biomm.preprocessing.component_check import log_outcome_components
from biomm.utils.qc_log import QcLog

SAMPLE_COUNT = 150


def get_records(design, latent, outcome_name="continuous", sample_groups=None):
    """The first column of `design` is a covariate."""
    labels = (latent > 0).astype(float) if outcome_name == "binary" else latent
    qc_log = QcLog()
    log_outcome_components(design, 1, OUTCOME_TYPES[outcome_name](labels), sample_groups, qc_log)
    return qc_log.records


@pytest.mark.parametrize("outcome_name", ["binary", "continuous"])
def test_log_outcome_components_names_the_component_and_the_setting(outcome_name, caplog):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(SAMPLE_COUNT, 5))
    (record,) = get_records(design, design[:, 3] + rng.normal(size=SAMPLE_COUNT), outcome_name)
    assert record.code == "pcs_carry_outcome"
    assert record.reason.count("PC") == record.reason.count("PC3") == 1
    assert "set adjust.pcs to 2" in record.reason
    assert ("biomm", 30, record.reason) in caplog.record_tuples


def test_log_outcome_components_reports_the_partial_r2_of_many_weak_components():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(SAMPLE_COUNT, 21))
    labels = design.sum(axis=1) + rng.normal(size=SAMPLE_COUNT)
    reduced, full = (
        1 - LinearRegression().fit(terms, labels).score(terms, labels)
        for terms in (design[:, :1], design)
    )
    (record,) = get_records(design, labels)
    assert f"explain {1 - full / reduced:.0%} of" in record.reason


@pytest.mark.parametrize("outcome_name", ["binary", "continuous"])
@pytest.mark.parametrize("group_size", [1, 5])
def test_log_outcome_components_holds_its_false_alarm_rate(outcome_name, group_size):
    rng = np.random.default_rng(0)
    groups = np.arange(SAMPLE_COUNT) // group_size
    alarm_count = 0
    for _ in range(100):
        design = rng.normal(size=(SAMPLE_COUNT, 6))[groups]
        design[:, 1] += design[:, 0]  # associated with the outcome through the covariate only
        latent = design[:, 0] + rng.normal(size=SAMPLE_COUNT)[groups]
        alarm_count += len(get_records(design, latent, outcome_name, groups))
    assert alarm_count <= 3


@pytest.mark.parametrize("component_count", [0, 1])
def test_log_outcome_components_ignores_what_the_covariates_span(component_count):
    covariate = np.random.default_rng(0).normal(size=(SAMPLE_COUNT, 1))
    design = np.tile(covariate, 1 + component_count)
    assert get_records(design, covariate[:, 0], "binary") == []
