"""Penalized Cox regression against R's glmnet and survival, on real expression with tied times."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import require_r

from biomm.learners.logit import RidgeLogit
from biomm.learners.penalized import ElasticNet, Lasso
from biomm.learners.penalized.layout import allocate_paths, assign_inner_folds, build_problem
from biomm.learners.penalized.path import initialize_paths
from biomm.learners.penalized.ridge import CrossValidatedRidge
from biomm.learners.penalized.selection import cross_validate_penalty
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer

pytestmark = pytest.mark.slow

PREAMBLE = """
library(survival)
samples <- read.csv("samples.csv")
x <- as.matrix(samples[startsWith(names(samples), "x")])
y <- Surv(samples$time, samples$event)
"""


@pytest.fixture(scope="module")
def cohort(data):
    """Return 300 standardized genes, the times and events, and a bootstrap in two strata."""
    directory = data / "benchmark/ovarian_survival/gse32062"
    matrix = pd.read_table(directory / "matrix.tsv.gz", index_col=0, nrows=300)
    samples = pd.read_table(directory / "samples.tsv", index_col=0).loc[matrix.columns]
    target = samples[["time", "event"]].to_numpy(float)
    assert samples["time"][samples["event"] == 1].duplicated().mean() > 0.3
    counts = np.random.default_rng(0).poisson(1, (1, len(target)))
    strata = (samples["debulking"] == "optimal").to_numpy(int)
    values = Standardizer.fit_transform(matrix.to_numpy(np.float32))[1]
    return values, target, Resamples(counts, np.zeros(1, int), strata=strata)


def run_r(program, directory, values, target, resamples):
    """Return the vector `result` of `program`, which sees the in-bag samples."""
    samples = pd.DataFrame(values.T).add_prefix("x")
    samples[["time", "event"]] = target
    samples = samples.assign(count=resamples.counts[0], stratum=resamples.strata)
    samples = samples.query("count > 0").assign(fold=assign_inner_folds(target, resamples, 0) + 1)
    samples.to_csv(directory / "samples.csv")
    program = f"{PREAMBLE}\n{program}\nwriteBin(as.double(result), 'result')"
    subprocess.run(["Rscript", "-e", program], cwd=directory, check=True)
    return np.fromfile(directory / "result")


def select_penalty(learner, values, target, resamples):
    """Return the penalties that were solved, their validation losses, and the best one's index."""
    penalty = learner.build_penalty(values, resamples.counts[0])
    problem = build_problem(values, target, Loss.COX, resamples, penalty, learner.max_iterations)
    paths = allocate_paths(problem)
    solution = np.zeros(len(values) + 1, np.float32)
    best_index = cross_validate_penalty(problem, paths, learner.n_iter_no_change, solution)
    losses = paths.validation_losses[np.isfinite(paths.validation_losses)]
    start = initialize_paths(problem, allocate_paths(problem))
    return start * penalty.grid_ratio ** np.arange(len(losses)), losses, best_index


def format_vector(numbers):
    return f"c({', '.join(map(str, numbers))})"


@pytest.mark.parametrize("learner_type", [Lasso, RidgeLogit])
def test_fit_without_penalty_matches_coxph(cohort, tmp_path, learner_type):
    require_r("survival")
    values, target, resamples = cohort
    values = values[:15]
    program = """result <- coef(coxph(
        y ~ x + strata(stratum), samples, weights = count, ties = "breslow"
    ))"""
    expected = run_r(program, tmp_path, values, target, resamples) @ values
    model = learner_type(unpenalized_count=15).fit(values, target, Loss.COX, resamples)
    assert model.predict(values)[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("learner", [Lasso(), ElasticNet(), CrossValidatedRidge()], ids=type)
def test_cross_validation_matches_cv_glmnet(cohort, tmp_path, learner):
    require_r("glmnet")
    values, target, _ = cohort
    resamples = Resamples(np.ones((1, len(target)), int), np.zeros(1, int))
    grid, losses, best_index = select_penalty(learner, values, target, resamples)
    alpha = getattr(learner, "l1_ratio", 0)
    # A sample that is censored at an event's time is at risk. glmnet ensures that by adding 2e-14
    # to its time, which rounding undoes for times in days.
    program = f"""y <- Surv(samples$time + 0.5 * (1 - samples$event), samples$event)
    fit <- glmnet::cv.glmnet(
        x, y, family = "cox", alpha = {alpha}, standardize = {alpha} > 0, foldid = samples$fold,
        lambda = {format_vector(grid)}, thresh = 1e-10
    )
    result <- c(fit$cvm, as.double(coef(fit, s = fit$lambda[{best_index + 1}])))"""
    deviances, coefficients = np.split(
        run_r(program, tmp_path, values, target, resamples), [len(grid)]
    )
    actual_deviances = 2 * losses / target[:, 1].mean()  # for one event, up to a constant
    actual = learner.fit(values, target, Loss.COX, resamples).predict(values)[0]
    assert best_index > 0
    assert np.ptp(actual_deviances - deviances) < 0.003 < np.ptp(deviances) / 10
    assert deviances[best_index] < deviances.min() + 0.001
    assert actual == pytest.approx(coefficients @ values, abs=0.002)


def test_fit_with_counts_strata_and_covariates_matches_glmnet(cohort, tmp_path):
    require_r("glmnet")
    values, target, resamples = cohort
    values = values[:60]
    learner = ElasticNet(unpenalized_count=2)
    grid, _, best_index = select_penalty(learner, values, target, resamples)
    # glmnet rescales the penalty factors to a mean of 1.
    program = f"""fit <- glmnet::glmnet(
        x, glmnet::stratifySurv(y, samples$stratum), family = "cox", alpha = 0.5, thresh = 1e-12,
        weights = samples$count, penalty.factor = rep(0:1, c(2, 58)),
        lambda = {format_vector(grid[: best_index + 1] * 58 / 60)}
    )
    result <- fit$beta[, {best_index + 1}]"""
    coefficients = run_r(program, tmp_path, values, target, resamples)
    actual = learner.fit(values, target, Loss.COX, resamples).predict(values)[0]
    assert np.count_nonzero(coefficients) > 3
    assert actual == pytest.approx(coefficients @ values, abs=0.002)
