import numpy as np
import pytest

from benchmarks.studies import prepare_simulated_study
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.feasibility import curve as curve_module
from biomm.feasibility.config import FeasibilityConfig
from biomm.feasibility.curve import _draw_subsamples, compute_learning_curve
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.simulation.scenarios import simulate_study
from biomm.utils.rng import SeedKey


def compute_simulated_curve(effect, method):
    """Return the measured values, and the row of the needed sample size."""
    study = simulate_study(
        0, effect, effect_size=2.5, sample_counts=(300, 20), site_count=1000, set_count=6
    )
    training = prepare_simulated_study(study).training
    config = FeasibilityConfig(curve=method)
    curve = compute_learning_curve(training, study.categories, None, config, SeedKey(0))
    return curve.query("kind == 'measured'")["value"].to_numpy(), curve.iloc[-1]


@pytest.mark.parametrize("method", ["marginal", "stacked"])
def test_compute_learning_curve_rises_with_signal(method):
    values, needed = compute_simulated_curve("thin", method)
    assert values[-1] > values[0] + 0.05
    assert 50 < needed["low"] <= needed["value"] < 1000


def test_compute_learning_curve_is_flat_without_signal():
    values, needed = compute_simulated_curve("none", "marginal")
    assert values.mean() == pytest.approx(0.5, abs=0.05)
    assert needed["value"] == needed["low"] == np.inf
    assert not needed["above_chance"]


def test_compute_learning_curve_holds_out_whole_groups():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 2)
    data = Dataset.from_matrix(rng.normal(size=(500, 60))[:, subjects])
    training = TrainingSet.create(data, ContinuousOutcome(rng.normal(size=60)[subjects]))
    categories = Categories.from_mapping({"first": range(250), "second": range(250, 500)})

    def compute_last_correlation(sample_groups):
        curve = compute_learning_curve(
            training, categories, sample_groups, FeasibilityConfig(), SeedKey(0)
        )
        return curve.query("kind == 'measured'")["value"].iloc[-1]

    assert compute_last_correlation(None) > 0.7
    assert compute_last_correlation(subjects) < 0.3


@pytest.mark.parametrize(
    ("create_outcome", "null_value"),
    [
        (ContinuousOutcome, 0),
        (lambda latent: BinaryOutcome((latent > 0) * 1.0), 0.5),
        (lambda latent: MulticlassOutcome(np.digitize(latent, [-1, 1]) * 1.0, "abc"), 0.5),
    ],
)
def test_compute_learning_curve_does_not_count_a_batch_effect(
    create_outcome, null_value, monkeypatch
):
    monkeypatch.setattr(curve_module, "BOOTSTRAP_COUNT", 2)
    monkeypatch.setattr(curve_module, "PERMUTATION_COUNT", 20)
    rng = np.random.default_rng(0)
    plates = np.arange(240) % 3
    values = rng.normal(size=(40, 240)) + rng.normal(size=(40, 3))[:, plates]
    outcome = create_outcome(plates - 1 + rng.normal(size=240))
    training = TrainingSet.create(Dataset.from_matrix(values), outcome)
    categories = Categories.from_mapping({"first": range(20), "second": range(20, 40)})
    arguments = (training, categories, None, FeasibilityConfig(), SeedKey(0))
    assert compute_learning_curve(*arguments)["above_chance"].all()
    curve = compute_learning_curve(*arguments, {"plate": plates})
    assert not curve["above_chance"].any()
    assert curve.query("kind == 'measured'")["value"].mean() == pytest.approx(null_value, abs=0.08)
    assert set(curve["within"]) == {"plate"}


@pytest.mark.slow
@pytest.mark.parametrize("group_size", [1, 8])
def test_compute_learning_curve_needs_no_finite_size_on_noise(group_size, monkeypatch):
    monkeypatch.setattr(curve_module, "BOOTSTRAP_COUNT", 2)
    monkeypatch.setattr(curve_module, "PERMUTATION_COUNT", 40)
    rng = np.random.default_rng(0)
    groups = np.arange(96) // group_size
    categories = Categories.from_mapping({"first": range(20), "second": range(20, 40)})
    finite_count = 0
    for seed in range(20):
        values = rng.normal(size=(40, 96)) + rng.normal(size=(40, 96))[:, groups]
        latent = rng.normal(size=96)[groups]
        outcome = (
            BinaryOutcome((latent > 0).astype(float)) if seed % 2 else ContinuousOutcome(latent)
        )
        training = TrainingSet.create(Dataset.from_matrix(values), outcome, None, groups)
        curve = compute_learning_curve(
            training, categories, groups, FeasibilityConfig(), SeedKey(seed)
        )
        finite_count += np.isfinite(curve["value"][curve["kind"] == "needed"].to_numpy(float)).any()
    assert finite_count <= 1


@pytest.mark.parametrize("group_count", [8, 50])
def test_draw_subsamples_never_splits_a_group(group_count):
    rng = np.random.default_rng(0)
    groups = np.arange(200) % group_count
    subsamples = list(_draw_subsamples(ContinuousOutcome(rng.normal(size=200)), groups, None, rng))
    assert len(subsamples) == 50
    for _, is_training, test_indices, _ in subsamples:
        assert not np.isin(groups[~is_training], groups[is_training]).any()
        assert not is_training[test_indices].any()
