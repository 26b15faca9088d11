import numpy as np
import pytest
from evaluation_helpers import create_cohort
from scipy import special, stats

from biomm.evaluation.binary import BinaryEvaluator
from biomm.simulation.samples import COVARIATES, simulate_samples


def test_compute_metrics_error_interval_matches_scipy():
    rng = np.random.default_rng(0)
    table = simulate_samples(rng, 90)
    scores = rng.random(90)
    test = stats.binomtest(int(((scores > 0.5) != table["label"]).sum()), 90)
    metrics = BinaryEvaluator().compute_metrics(scores[:, None], create_cohort(table))
    assert metrics["error"] == pytest.approx((test.statistic, *test.proportion_ci(method="wilson")))


def test_estimate_effect_covers_the_true_odds_ratio():
    is_covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = simulate_samples(rng, 400)
        age = stats.zscore(table["age"])
        scores = stats.zscore(age + rng.normal(size=400))
        table["label"] = rng.binomial(1, special.expit(age + np.log(2) * scores))
        predictions = special.expit(scores / 3)[:, None]
        _, low, high = BinaryEvaluator().estimate_effect(predictions, create_cohort(table, ["age"]))
        is_covered.append(low < 2 < high < 2.5 * low)
    assert np.mean(is_covered) >= 0.85


@pytest.mark.slow
def test_compute_permutation_p_values_holds_its_level_under_confounding():
    rejections = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        table = simulate_samples(rng, 300, confounding=1)
        confounded = table["smoking"] + rng.normal(0, 2, 300)
        predictions = np.array([confounded, confounded + 2 * table["label"]])[..., None]
        p_values = BinaryEvaluator().compute_permutation_p_values(
            predictions, create_cohort(table, COVARIATES), permutation_count=199, rng=rng
        )
        rejections.append(p_values <= 0.05)
    false_positive_rate, power = np.mean(rejections, axis=0)
    assert 0.015 <= false_positive_rate <= 0.095
    assert power > 0.95
