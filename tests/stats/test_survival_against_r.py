"""The survival statistics against R's survival package, on data with many tied times."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import require_r, run_command
from numpy.testing import assert_allclose
from survival_data import simulate_times

from biomm.stats.concordance import Pairs, create_uno_pairs
from biomm.stats.cox import compute_log_baseline_hazard, compute_martingale_residuals, fit_cox
from biomm.stats.kaplan_meier import compute_horizon_weights, fit_kaplan_meier

pytestmark = pytest.mark.slow

TOLERANCE = {"rtol": 1e-5, "atol": 1e-7}
HORIZON = 1.0
PROGRAM = """
library(survival)
d <- read.csv("data.csv")
y <- Surv(d$time, d$event)
full <- coxph(y ~ a + b + c + strata(stratum), d, weights = weight, cluster = group)
plain <- coxph(y ~ a + b + c, d, weights = weight)
baseline <- survfit(plain, data.frame(a = 0, b = 0, c = 0))
curve <- survfit(y ~ 1, conf.type = "log-log")
harrell <- concordance(y ~ score, d, reverse = TRUE)
values <- list(
  coefficients = coef(full), covariance = full$naive.var, robust_covariance = full$var,
  log_likelihood = full$loglik[2], residuals = residuals(full),
  null_residuals = residuals(coxph(y ~ 1)), baseline_times = baseline$time,
  baseline = baseline$cumhaz, survival = curve$surv, low = curve$lower, high = curve$upper,
  at_risk = curve$n.risk, harrell = harrell$concordance, harrell_variance = harrell$var,
  clustered_variance = concordance(y ~ score, d, reverse = TRUE, cluster = group)$var,
  weighted = concordance(y ~ score, d, reverse = TRUE, weights = weight)$concordance,
  stratified = concordance(y ~ score + strata(stratum), d, reverse = TRUE)$concordance,
  uno = unlist(concordance(y ~ score, d, reverse = TRUE, timewt = "n/G2", ymax = 1)[
    c("concordance", "var")]),
  horizon_weights = rttright(y ~ 1, d, times = 1.01)
)
fields <- sapply(values, function(v) paste(sprintf("%.15g", v), collapse = ","))
fields <- gsub("NA|NaN", "NaN", fields)
entries <- paste0('"', names(values), '":[', fields, "]", collapse = ",")
writeLines(paste0("{", entries, "}"), "r.json")
"""


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    labels = simulate_times(table.to_numpy() @ [0.8, -0.4, 0], rng, resolution=0.125)
    return table.assign(
        time=labels[:, 0],
        event=labels[:, 1],
        score=table["a"].round(1),
        weight=rng.uniform(0.3, 2, 200),
        stratum=rng.integers(3, size=200),
        group=rng.integers(70, size=200),
    )


@pytest.fixture(scope="module")
def labels(table):
    return table[["time", "event"]].to_numpy()


@pytest.fixture(scope="module")
def expected(table, tmp_path_factory):
    require_r("survival")
    directory = tmp_path_factory.mktemp("survival")
    table.to_csv(directory / "data.csv")
    (directory / "program.R").write_text(PROGRAM)
    run_command(["Rscript", "program.R"], directory)
    values = json.loads((directory / "r.json").read_text())
    return {name: np.array(value) for name, value in values.items()}


def test_weighted_stratified_cox_fit(table, labels, expected):
    fit = fit_cox(table[list("abc")].to_numpy(), labels, *table[["weight", "stratum"]].to_numpy().T)
    assert_allclose(fit.coefficients, expected["coefficients"], **TOLERANCE)
    assert_allclose(fit.covariance.ravel(), expected["covariance"], **TOLERANCE)
    assert_allclose(fit.log_likelihood, expected["log_likelihood"], **TOLERANCE)
    assert_allclose(labels[:, 1] - fit.expected_events, expected["residuals"], atol=1e-5)
    sums = pd.DataFrame(fit.influence).groupby(table["group"]).sum().to_numpy()
    assert_allclose((sums.T @ sums).ravel(), expected["robust_covariance"], **TOLERANCE)


def test_martingale_residuals(labels, expected):
    assert_allclose(compute_martingale_residuals(labels), expected["null_residuals"], **TOLERANCE)


def test_baseline_hazard(table, labels, expected):
    terms = table[list("abc")].to_numpy()
    weights = table["weight"].to_numpy()
    log_hazards = terms @ fit_cox(terms, labels, weights).coefficients
    actual = compute_log_baseline_hazard(log_hazards, labels, expected["baseline_times"], weights)
    assert_allclose(np.exp(actual), expected["baseline"], **TOLERANCE)


def test_kaplan_meier(labels, expected):
    curve = fit_kaplan_meier(labels)
    assert_allclose(curve.survival[1:], expected["survival"], **TOLERANCE)
    assert_allclose(curve.at_risk_counts[1:], expected["at_risk"])
    is_defined = np.isfinite(expected["low"])
    for actual, name in zip(curve.compute_interval(), ("low", "high"), strict=True):
        assert_allclose(actual[1:][is_defined], expected[name][is_defined], **TOLERANCE)


def test_censoring_weights(labels, expected):
    actual = np.add(*compute_horizon_weights(labels, 1.01))
    assert_allclose(actual, expected["horizon_weights"], **TOLERANCE)


def test_harrell_concordance(table, labels, expected):
    scores, weights, strata = table[["score", "weight", "stratum"]].to_numpy().T
    fit = Pairs.create(labels).compute_influence(scores)
    sums = np.bincount(table["group"], fit.influence)
    actual = {
        "harrell": fit.auc,
        "harrell_variance": fit.influence @ fit.influence,
        "clustered_variance": sums @ sums,
        "weighted": Pairs.create(labels, weights, weights).compute_concordance(scores),
        "stratified": Pairs.create(labels, strata=strata).compute_concordance(scores),
    }
    for name, value in actual.items():
        assert_allclose(value, expected[name], rtol=1e-9, err_msg=name)


def test_uno_concordance(table, labels, expected):
    fit = create_uno_pairs(labels, HORIZON).compute_influence(table["score"].to_numpy())
    assert_allclose([fit.auc, fit.influence @ fit.influence], expected["uno"], rtol=1e-9)
