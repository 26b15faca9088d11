import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, roc_curve

from biomm.evaluation.decision import build_decision_tables
from biomm.stats.decision import Status, estimate_proportion, select_thresholds
from biomm.stats.variance import INDEPENDENT, Sampling


def simulate_risks(seed):
    rng = np.random.default_rng(seed)
    risks = rng.beta(1, 2, 200).round(2)
    labels = (rng.random(200) < risks).astype(float)
    return risks, Status(labels, 1 - labels)


@pytest.mark.parametrize("seed", range(4))
def test_thresholds_are_the_optimal_points_of_the_roc_curve(seed):
    risks, status = simulate_risks(seed)
    labels = status.case_weight
    false_rates, true_rates, _ = roc_curve(labels, risks, drop_intermediate=False)
    rates = {
        rule: (np.mean(risks[labels == 1] > value), np.mean(risks[labels == 0] > value))
        for rule, value in select_thresholds(risks, status).items()
    }
    assert np.subtract(*rates["youden"]) == pytest.approx(max(true_rates - false_rates))
    assert rates["sensitivity_90"][0] >= 0.9
    assert rates["sensitivity_90"][1] == pytest.approx(false_rates[true_rates >= 0.9].min())
    assert rates["specificity_90"][1] <= 0.1
    assert rates["specificity_90"][0] == pytest.approx(true_rates[false_rates <= 0.1].max())


def test_tables_agree_with_the_confusion_matrix_at_the_training_thresholds():
    risks, status = simulate_risks(0)
    training = simulate_risks(1)
    tables = build_decision_tables(risks, status, INDEPENDENT, training)
    assert tables["thresholds"]["threshold"].tolist() == list(select_thresholds(*training).values())
    for row in tables["thresholds"].itertuples():
        (tn, fp), (fn, tp) = confusion_matrix(status.case_weight, risks > row.threshold)
        actual = [row.sensitivity, row.specificity, row.npv]
        assert actual == pytest.approx([tp / (tp + fn), tn / (tn + fp), tn / (tn + fn)])
        interval = stats.binomtest(tp, tp + fp).proportion_ci(method="wilson")
        assert [row.ppv_low, row.ppv_high] == pytest.approx(interval)
    row = tables["decision_curve"].set_index("threshold").loc[0.2]
    (tn, fp), (fn, tp) = confusion_matrix(status.case_weight, risks > 0.2) / 200
    assert row.tolist() == pytest.approx([tp - fp / 4, tp + fn - (fp + tn) / 4])


def test_constant_training_scores_give_no_thresholds():
    risks, status = simulate_risks(0)
    tables = build_decision_tables(risks, status, INDEPENDENT, (np.full(200, 0.3), status))
    assert list(tables) == ["decision_curve"]


def test_repeated_samples_do_not_narrow_an_interval():
    is_success = np.arange(50) < 30
    once = estimate_proportion(is_success, np.ones(50), INDEPENDENT)
    twice = estimate_proportion(is_success.repeat(2), np.ones(100), Sampling(np.arange(100) // 2))
    assert twice == pytest.approx(once, abs=0.003)
