import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from small_studies import create_small_biomm

from benchmarks.studies import prepare_splits
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.methods.combined import Combined, replace_features_with_scores
from biomm.methods.conventional import Conventional, ConventionalConfig
from biomm.methods.covariates import CovariateBaseline
from biomm.methods.results import run_method
from biomm.methods.stacked.method import Stacked
from biomm.outcomes import ContinuousOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.utils.rng import SeedKey

CATEGORIES = Categories.from_mapping({str(index): range(index, 200, 20) for index in range(20)})
PRIMARY_METHODS = {
    "stacked": Stacked(),
    "biomm": create_small_biomm("forest"),
    "conventional": Conventional("logit", ConventionalConfig((20,), 10, 1), 20),
}


def simulate_cohort(rng, effect, mean_age):
    """Age explains 45% of the outcome's variance, and the features up to 35% more."""
    age = rng.normal(mean_age, 10, 300)
    latent = rng.normal(size=300)
    values = rng.normal(size=(200, 300))
    values[::20] += effect * latent
    labels = 0.067 * age + 0.59 * latent + rng.normal(0, 0.45, 300)
    return Dataset.from_matrix(values, age[:, None]), labels


@pytest.mark.parametrize("name", PRIMARY_METHODS)
@pytest.mark.parametrize(("effect", "min_gain", "max_gain"), [(1, 0.1, 0.45), (0, -0.03, 0.02)])
def test_combined_adds_what_the_features_explain(name, effect, min_gain, max_gain):
    rng = np.random.default_rng(0)
    training, training_labels = simulate_cohort(rng, effect, mean_age=40)
    test, labels = simulate_cohort(rng, effect, mean_age=55)
    splits = prepare_splits([training, test], ContinuousOutcome(training_labels))
    _, primary = run_method(PRIMARY_METHODS[name], splits, CATEGORIES, 0)
    _, baseline = run_method(CovariateBaseline(), splits, CATEGORIES, 0)
    _, combined = run_method(
        Combined(), replace_features_with_scores(splits, primary), CATEGORIES, 0
    )
    expected = LinearRegression().fit(training.covariates, training_labels).predict(test.covariates)
    assert baseline.predictions[300:, 0] == pytest.approx(expected, abs=1e-3)
    gain = r2_score(labels, combined.predictions[300:, 0]) - r2_score(labels, expected)
    assert min_gain < gain < max_gain


def test_combined_weights_each_class_by_its_own_score():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    scores = (labels == np.arange(3)[:, None]) + rng.normal(size=(3, 300))
    scores[2] *= -1
    data = Dataset.from_matrix(scores, rng.normal(size=(300, 1)))
    training = TrainingSet.create(data, MulticlassOutcome(labels.astype(float), ("a", "b", "c")))
    model = Combined().fit(training, CATEGORIES, SeedKey(0))
    assert [output.score_rows.tolist() for output in model.outputs] == [[0], [1], []]
    assert model.predict(data).sum(axis=1) == pytest.approx(1)
