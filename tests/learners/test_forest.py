import numpy as np
import pytest
from learner_data import simulate_task
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from biomm.learners.forest import RandomForest, predict
from biomm.learners.forest.grow import grow_tree
from biomm.learners.forest.layout import allocate_workspace, rank_features, select_samples
from biomm.learners.forest.sort import REGISTER_ROWS, sort_columns
from biomm.learners.forest.trees import FEATURE, LEFT, RIGHT, THRESHOLD, ForestBuilder
from biomm.learners.kernels.lanes import LANES
from biomm.learners.kernels.memory import allocate_aligned
from biomm.stats.auc import compute_auc
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples


def grow_single_tree(values, target, counts):
    """Grow a tree on exactly `counts`, with all features as candidates."""
    data = select_samples(rank_features(values, target), np.arange(len(target)))
    workspace = allocate_workspace(data, counts.sum(), seed=1)
    workspace.counts[:] = counts
    builder = ForestBuilder(1, len(target))
    importances = np.zeros(len(values))
    builder.buffer.roots[0] = grow_tree(data, workspace, builder.buffer, len(values), importances)
    builder.flush_buffer()
    return builder.build_forests()


def get_split(forests, row):
    fields = forests.splits[row]
    return fields[FEATURE], fields[THRESHOLD].view(np.float32), fields[LEFT], fields[RIGHT]


def compute_split_impurity(target, weights, goes_right):
    return sum(
        weights[side] @ (target[side] - np.average(target[side], weights=weights[side])) ** 2
        for side in (goes_right, ~goes_right)
        if side.any()
    )


def predict_in_python(forests, resample, sample):
    split_offset, leaf_offset = forests.offsets[resample]
    total = 0
    for reference in forests.roots[resample]:
        while reference >= 0:
            feature, threshold, left, right = get_split(forests, split_offset + reference)
            reference = left if sample[feature] <= threshold else right
        total += forests.leaf_values[leaf_offset + ~reference]
    return total / forests.roots.shape[1]


@pytest.mark.parametrize("seed", range(16))
def test_grow_tree_reaches_scikit_learn_gain_at_every_split(seed):
    rng = np.random.default_rng(seed)
    sample_count = rng.integers(5, 200)
    feature_count = rng.integers(1, 80)
    values = rng.normal(size=(feature_count, sample_count))
    values = values.round(rng.integers(3)).astype(np.float32)
    if seed % 4 == 3:
        target = rng.normal(size=sample_count)
        stump = DecisionTreeRegressor(max_depth=1)
        tolerance = 2e-3
    else:
        target = (rng.random(sample_count) < 0.4).astype(float)
        stump = DecisionTreeClassifier(max_depth=1)
        tolerance = 1e-5
    counts = rng.integers(0, 300 if seed % 5 == 0 else 4, sample_count)
    forests = grow_single_tree(values, target, counts)
    pending = [(forests.roots[0, 0], np.flatnonzero(counts))]
    while pending:
        reference, indices = pending.pop()
        samples = values[:, indices].T
        node_target = target[indices]
        weights = counts[indices]
        if reference < 0:
            assert np.ptp(node_target) < 1e-3 or not np.ptp(samples, axis=0).any()
            expected_mean = np.average(node_target, weights=weights)
            assert forests.leaf_values[~reference] == pytest.approx(expected_mean)
            continue
        feature, threshold, left, right = get_split(forests, reference)
        goes_right = samples[:, feature] > threshold
        midpoint = (samples[goes_right, feature].min() + samples[~goes_right, feature].max()) / 2
        assert threshold == pytest.approx(midpoint, abs=1e-6)
        pending += [(left, indices[~goes_right]), (right, indices[goes_right])]
        expected_right = stump.fit(samples, node_target, weights).apply(samples) == 2
        actual = compute_split_impurity(node_target, weights, goes_right)
        expected = compute_split_impurity(node_target, weights, expected_right)
        assert actual == pytest.approx(expected, rel=1e-3, abs=tolerance)


@pytest.mark.parametrize("key_type", [np.uint16, np.uint32, np.uint64])
def test_sort_columns_matches_numpy(key_type):
    rng = np.random.default_rng(0)
    for row_count in [*range(1, 140), 511, 513, 1100, 4097]:
        block = allocate_aligned((row_count + REGISTER_ROWS, LANES), key_type)
        block[:row_count] = rng.integers(0, 60_000, (row_count, LANES))
        expected = np.sort(block[:row_count], axis=0)
        sort_columns(block, row_count)
        assert (block[:row_count] == expected).all()


def test_grow_tree_draws_features_without_replacement():
    # With replacement, 40 draws of 40 would miss the one perfect feature a third of the time.
    for seed in range(20):
        task = simulate_task(seed, effect=0, test_count=0)
        task.values[seed] = task.target
        assert len(grow_single_tree(task.values, task.target, task.resamples.counts[0]).splits) == 1


@pytest.mark.parametrize("loss", [Loss.LOGISTIC, Loss.SQUARED])
def test_predict_matches_scikit_learn(loss):
    task = simulate_task(feature_count=100, loss=loss)
    resamples = Resamples(np.ones((1, 120), int), np.zeros(1, int))
    model = RandomForest(4000).fit(task.values, task.target, loss, resamples)
    reference_type = RandomForestRegressor if loss == Loss.SQUARED else RandomForestClassifier
    reference = reference_type(800, max_features="sqrt", random_state=0)
    reference.fit(task.values.T, task.target)
    if loss == Loss.SQUARED:
        expected = reference.predict(task.test_values.T)
    else:
        expected = reference.predict_proba(task.test_values.T)[:, 1]
    rmse = np.sqrt(np.mean((model.predict(task.test_values)[0] - expected) ** 2))
    assert rmse < 0.05 * task.target.std()
    assert np.corrcoef(model.feature_importances, reference.feature_importances_)[0, 1] > 0.95


@pytest.mark.parametrize("loss", [Loss.LOGISTIC, Loss.SQUARED])
@pytest.mark.parametrize("traversal", [predict.WALK, predict.SCAN, predict.PARTITION])
def test_predict_forests_traversals_are_identical(loss, traversal, monkeypatch):
    task = simulate_task(training_count=70, loss=loss)
    counts = task.resamples.counts
    counts[1, 1:] = 0  # trees that are a single leaf
    counts[1, 0] = 1
    counts[2] = 1  # no held-out sample
    model = task.fit_learner(RandomForest(5))
    expected = np.array(
        [
            [predict_in_python(model.forests, resample, sample) for sample in task.all_values.T]
            for resample in range(3)
        ]
    )
    monkeypatch.setattr(predict, "choose_traversals", lambda *_: np.full(3, traversal))
    assert (model.predict(task.all_values) == expected).all()
    held_out_scores = model.predict_held_out(task.values, counts)
    assert (held_out_scores == np.where(counts == 0, expected[:, :70], 0)).all()


def test_byte_count_is_16_for_each_split_of_pure_trees():
    model = simulate_task().fit_learner(RandomForest(100))
    assert model.byte_count == pytest.approx(16 * len(model.forests.splits), rel=0.05)


def test_predict_rejects_wrong_feature_count():
    task = simulate_task()
    with pytest.raises(ValueError, match=r"Expected 40 features .* \(39, 80\)"):
        task.fit_learner(RandomForest(1)).predict(task.test_values[1:])


def test_fit_handles_twenty_thousand_samples():
    task = simulate_task(feature_count=12, training_count=20_000, test_count=1000, resample_count=1)
    scores = task.fit_learner(RandomForest(25)).predict(task.test_values)[0]
    assert compute_auc(scores, task.test_target) > 0.7
