import numpy as np
import pytest

from biomm.data.dataset import Dataset, TrainingSet
from biomm.learners.config import FilterConfig
from biomm.methods.biomm.config import Stage1Config
from biomm.methods.biomm.stage1 import fit_category
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.utils.rng import SeedKey

SAMPLE_COUNT = 63
OUTCOMES = {
    "binary": (BinaryOutcome((np.arange(SAMPLE_COUNT) < 26).astype(float)), 0.5),
    "continuous": (ContinuousOutcome(np.geomspace(1, 3, SAMPLE_COUNT)), 0),
}


def score_out_of_bag(values, outcome, learner, config, seed=0):
    training = TrainingSet.create(Dataset.from_matrix(values), outcome)
    return fit_category(values, training, "set", learner, config, SeedKey(seed)).out_of_bag_scores


@pytest.mark.parametrize("outcome_name", OUTCOMES)
@pytest.mark.parametrize("resampling", ["bootstrap", "cross_validation"])
@pytest.mark.parametrize("learner", ["lasso", "elastic_net", "logit", "svm"])
@pytest.mark.parametrize("feature_filter", [None, FilterConfig(top=1)])
def test_fit_category_scores_all_samples_alike_with_an_empty_model(
    outcome_name, resampling, learner, feature_filter
):
    config = Stage1Config(bootstraps=10, resampling=resampling, filter=feature_filter)
    values = np.ones((2, SAMPLE_COUNT), np.float32)
    scores = score_out_of_bag(values, OUTCOMES[outcome_name][0], learner, config)
    assert np.ptp(scores) < 1e-6


@pytest.mark.parametrize("outcome_name", OUTCOMES)
@pytest.mark.parametrize("learner", ["lasso", "logit", "svm"])
def test_fit_category_is_at_chance_on_noise(outcome_name, learner):
    outcome, null_value = OUTCOMES[outcome_name]
    rng = np.random.default_rng(0)
    discriminations = []
    for seed in range(40):
        values = rng.standard_normal((40, SAMPLE_COUNT), np.float32)
        scores = score_out_of_bag(values, outcome, learner, Stage1Config(bootstraps=20), seed)
        discriminations.append(
            outcome.compute_discrimination(scores[:, None].astype(float), np.ones(SAMPLE_COUNT))
        )
    standard_error = np.std(discriminations) / np.sqrt(len(discriminations))
    assert np.mean(discriminations) == pytest.approx(null_value, abs=3 * standard_error)
