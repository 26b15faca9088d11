from math import comb, log

import numpy as np
import pytest

from biomm.feasibility.problem import HYPOTHESIS_KINDS, LearningProblem


def test_compute_bounds_matches_formulas():
    log_size = log(comb(1024, 4) * 16)
    dimension = 40
    epsilon = 0.1
    delta = 0.05
    expected = [
        (log_size + log(1 / delta)) / epsilon,
        max((dimension - 1) / 4, log(1 / delta)) / epsilon,
        (log_size + log(2 / delta)) / (2 * epsilon**2),
        0.2 / (4 * epsilon**2) * max((dimension - 1) / 8, log(1 / (4 * delta))),
        (log_size + log(2 / delta)) / (2 * epsilon**2 * 0.8**2),
        dimension / (epsilon * 0.8**2),
    ]
    problem = LearningProblem(1024, relevant=4, bayes_error=0.2, noise=0.1, delta=delta)
    actual = [bound.compute_sample_size(epsilon) for bound in problem.compute_bounds()]
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_compute_epsilon_inverts_sample_size(seed):
    rng = np.random.default_rng(seed)
    bayes_error, hidden_bayes_error, noise = rng.uniform(0.01, 0.49, 3)
    problem = LearningProblem(
        features=int(10 ** rng.uniform(2, 9)),
        relevant=int(rng.integers(1, 9)),
        kind=HYPOTHESIS_KINDS[seed % 4],
        hidden=seed % 3,
        bayes_error=bayes_error,
        hidden_bayes_error=hidden_bayes_error,
        noise=noise,
    )
    for bound in problem.compute_bounds():
        assert bound.compute_sample_size(bound.compute_epsilon(10**8)) == pytest.approx(10**8)
