import pickle
from functools import partial

import numpy as np
import pytest
from estimator_cases import GROUPS, SMALL, simulate_frames
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from biomm import BioMMClassifier, BioMMRegressor, InputError, StackedClassifier, StackedRegressor

FACTORIES = [
    partial(BioMMClassifier, **SMALL, random_state=0),
    partial(BioMMRegressor, **SMALL, random_state=0),
    partial(StackedClassifier, random_state=0),
    partial(StackedRegressor, random_state=0),
]
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are relative: a repeated sample changes the sample count, and so the random "
        "bootstraps and folds."
    )
}


@pytest.fixture(params=FACTORIES, ids=lambda factory: factory.func.__name__)
def create_estimator(request):
    return request.param


@pytest.fixture
def frames(create_estimator):
    return simulate_frames(is_regressor(create_estimator()))


def predict_scores(model, X):
    return model.predict(X) if is_regressor(model) else model.predict_proba(X)[:, 1]


@parametrize_with_checks(
    [factory() for factory in FACTORIES], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_fit_reports_importances_in_column_order(create_estimator, frames):
    X, y, X_test, y_test = frames
    model = create_estimator(GROUPS).fit(X, y)
    assert model.score(X_test, y_test) > 0.75
    assert model.groups_[model.group_merit_.argmax()] == "signal"
    assert model.oob_scores_.shape == (120, 3)
    assert model.feature_importances_.shape == (40,)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[:8].sum() > 0.6


def test_predict_ignores_later_changes_and_survives_pickling(create_estimator, frames):
    X, y, X_test, _ = frames
    model = create_estimator(GROUPS).fit(X, y)
    expected = predict_scores(model, X_test)
    model.set_params(**dict.fromkeys(model.get_params(), "invalid"))
    assert np.array_equal(predict_scores(pickle.loads(pickle.dumps(model)), X_test), expected)


def test_fit_with_zero_weights_equals_fit_without_those_samples(create_estimator, frames):
    X, y, X_test, _ = frames
    weights = np.arange(120) % 4
    weighted = create_estimator(GROUPS).fit(X, y, weights)
    subset = create_estimator(GROUPS).fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    unweighted = create_estimator(GROUPS).fit(X[weights > 0], y[weights > 0])
    assert np.array_equal(predict_scores(weighted, X_test), predict_scores(subset, X_test))
    assert not np.array_equal(predict_scores(weighted, X_test), predict_scores(unweighted, X_test))
    signal_scores = weighted.oob_scores_[weights == 0, -1]
    assert np.corrcoef(signal_scores, y[weights == 0])[0, 1] > 0.6


def test_fit_keeps_sample_groups_together(create_estimator):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(100), 2)
    X = rng.normal(size=(100, 600))[subjects] + 0.01 * rng.normal(size=(200, 600))
    y = subjects % 2
    ungrouped = create_estimator().fit(X, y)
    grouped = create_estimator().fit(X, y, sample_groups=subjects.astype(str))
    assert roc_auc_score(y, ungrouped.oob_scores_[:, 0]) > 0.85
    assert roc_auc_score(y, grouped.oob_scores_[:, 0]) == pytest.approx(0.5, abs=0.2)


def test_integer_labels_are_names_and_their_order_is_checked(create_estimator, frames):
    X, y, X_test, _ = frames
    gene_ids = [*range(39, 0, -1), 7157]
    groups = {"signal": gene_ids[:10], "noise": gene_ids[10:]}
    model = create_estimator(groups).fit(X.set_axis(gene_ids, axis=1), y)
    X_test = X_test.set_axis(gene_ids, axis=1)
    assert model.groups_[model.group_merit_.argmax()] == "signal"
    with pytest.raises(InputError, match="same order"):
        model.predict(X_test.iloc[:, ::-1])
    with pytest.warns(UserWarning, match="no column labels"):
        scores = predict_scores(model, X_test.to_numpy())
    assert np.array_equal(scores, predict_scores(model, X_test))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X_test.mask(X_test > 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": -np.ones(120)}, "non-negative"),
        ({"sample_weight": np.ones(3)}, r"shape \(120,\)"),
        ({"sample_groups": ["a"] * 120}, "at least 2 groups"),
        ({"sample_groups": ["a", "b"]}, r"shape \(120,\)"),
    ],
)
def test_failed_fit_names_the_argument_and_discards_the_model(arguments, message):
    X, y, _, _ = simulate_frames()
    model = StackedClassifier().fit(X, y)
    with pytest.raises(InputError, match=message):
        model.fit(X, y, **arguments)
    with pytest.raises(NotFittedError):
        model.predict(X)
