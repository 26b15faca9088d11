import pickle
from unittest.mock import Mock

import numpy as np
import pytest
from estimator_cases import GROUPS, SMALL, simulate_frames
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from biomm import BioMMClassifier, BioMMRegressor, InputError
from biomm.learners.forest import RandomForest


def test_classifier_in_pipeline_and_grid_search():
    X, y, X_test, y_test = simulate_frames()
    class_names = np.array(["healthy", "ill"])
    pipeline = make_pipeline(
        SimpleImputer().set_output(transform="pandas"),
        BioMMClassifier(GROUPS, **SMALL, random_state=0),
    )
    search = GridSearchCV(pipeline, {"biommclassifier__learner": ["svm", "lasso"]}, cv=3)
    model = search.fit(X, class_names[y]).best_estimator_[-1]
    assert search.score(X_test, class_names[y_test]) > 0.8
    assert model.groups_[model.group_merit_.argmax()] == "signal"


@pytest.mark.parametrize(
    ("estimator_type", "learner"),
    [
        (BioMMClassifier, KNeighborsClassifier()),
        (BioMMClassifier, LinearSVC()),
        (BioMMRegressor, KNeighborsRegressor()),
    ],
)
def test_fit_accepts_scikit_learn_estimators(estimator_type, learner):
    X, y, X_test, y_test = simulate_frames(estimator_type is BioMMRegressor)
    model = estimator_type(GROUPS, learner, **SMALL, stage2_learner=learner, random_state=0)
    assert model.fit(X, y).score(X_test, y_test) > 0.7


def test_predict_fits_nothing_within_the_memory_budget(monkeypatch):
    X, y, X_test, _ = simulate_frames()
    model = BioMMClassifier(GROUPS, **SMALL).fit(X, y)
    fit_forest = Mock()
    monkeypatch.setattr(RandomForest, "fit", fit_forest)
    assert model.predict(X_test[:1]).shape == (1,)
    fit_forest.assert_not_called()


@pytest.mark.parametrize("learner", ["forest", "logit", KNeighborsClassifier()])
@pytest.mark.parametrize("memory_budget_mb", [0, 0.03])
def test_scores_are_independent_of_memory_budget_and_threads(learner, memory_budget_mb):
    X, y, X_test, _ = simulate_frames()
    X = X.astype(np.float32)
    model = BioMMClassifier(GROUPS, learner, **SMALL, random_state=3)
    expected = model.fit(X, y).predict_proba(X_test)
    model.set_params(memory_budget_mb=memory_budget_mb, n_jobs=2).fit(X, y)
    X.iloc[:] = 0
    y[:] = 0
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X_test), expected)


def test_training_matrix_is_kept_only_past_the_memory_budget():
    X = np.random.default_rng(0).normal(size=(100, 4000)).astype(np.float32)
    y = np.arange(100) % 2
    model = BioMMClassifier({"first": range(10)}, **SMALL)
    assert len(pickle.dumps(model.fit(X, y))) < 0.5 * X.nbytes
    model.set_params(memory_budget_mb=0, bootstraps=100, trees=100)
    assert X.nbytes < len(pickle.dumps(model.fit(X, y))) < 1.5 * X.nbytes


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"groups": {"g": ["x1", "y"]}}, "'g' .* lacks: 'y'"),
        ({"groups": {"g": [40]}}, "'40'"),
        ({"bootstraps": 0}, "stage1.bootstraps"),
        ({"filter": {"topp": 2}}, "'stage1.filter.topp'. Did you mean 'top'"),
        ({"filter": {"test": "wilcoxon"}}, "stage1.filter cannot use wilcoxon on a continuous"),
        ({"learner": "forrest"}, "learner: .*'forest'.* got 'forrest'"),
        ({"stage2_learner": "pca"}, "stage2.learner"),
        ({"memory_budget_mb": -1}, "memory_budget_mb"),
        ({"ignore_unmeasured": "no"}, "ignore_unmeasured"),
    ],
)
def test_fit_rejects_invalid_parameters(parameters, message):
    X, y, _, _ = simulate_frames(continuous=True)
    model = BioMMRegressor(**parameters)
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
