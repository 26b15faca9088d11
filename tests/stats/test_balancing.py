import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from biomm.simulation.samples import COVARIATES, simulate_samples
from biomm.stats.balancing import compute_adaptive_overlap_weights, compute_overlap_weights


def test_compute_adaptive_overlap_weights_balances_an_interaction():
    rng = np.random.default_rng(0)
    design = np.column_stack([rng.normal(size=600), rng.integers(2, size=600)])
    interaction = design[:, 0] * (2 * design[:, 1] - 1)
    labels = (interaction + rng.normal(size=600) > 0).astype(float)
    aucs = [
        roc_auc_score(labels, interaction, sample_weight=compute_weights(design, labels).weights)
        for compute_weights in (compute_overlap_weights, compute_adaptive_overlap_weights)
    ]
    assert aucs[0] > 0.75
    assert aucs[1] == pytest.approx(0.5, abs=0.03)


def test_compute_overlap_weights_makes_the_covariates_uninformative():
    table = simulate_samples(np.random.default_rng(0), 800, confounding=1)
    labels = table["label"].to_numpy(float)
    balancing = compute_overlap_weights(table[COVARIATES].to_numpy(), labels)
    scores = balancing.propensity_scores
    assert roc_auc_score(labels, scores) > 0.72
    balanced_auc = roc_auc_score(labels, scores, sample_weight=balancing.weights)
    assert balanced_auc == pytest.approx(0.5, abs=0.02)
