import numpy as np
import pandas as pd
import pytest
from estimator_cases import SMALL
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.studies import prepare_splits
from biomm import (
    BioMMClassifier,
    CovariateAdjuster,
    InputError,
    StackedClassifier,
    StackedRegressor,
)
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.method import BioMM
from biomm.methods.stacked.method import Stacked
from biomm.outcomes import BinaryOutcome, ContinuousOutcome
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.rng import SeedKey

FEATURES = [f"g{index:02d}" for index in range(30)]
COVARIATES = ["age", "site"]


def simulate_cohort(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(100) % 2
    X = pd.DataFrame(rng.normal(size=(100, 30)), columns=FEATURES)
    X.iloc[:, :5] += y[:, None]
    age = rng.normal(50 + 5 * y, 10)
    site = rng.choice(["north", "south"], 100)
    return X.add(0.1 * age + (site == "south"), axis=0).assign(age=age, site=site), y


def encode_design(X):
    return pd.get_dummies(X[COVARIATES]).to_numpy(float)


@parametrize_with_checks([CovariateAdjuster(), CovariateAdjuster([0], pcs=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_transform_applies_the_training_regression_to_each_sample():
    X, _ = simulate_cohort(0)
    X_test, _ = simulate_cohort(1)
    regression = LinearRegression().fit(encode_design(X), X[FEATURES])
    scales = (X[FEATURES] - regression.predict(encode_design(X))).std(ddof=0)
    expected = ((X_test[FEATURES] - regression.predict(encode_design(X_test))) / scales).to_numpy()
    adjuster = CovariateAdjuster(COVARIATES).fit(X.iloc[:, ::-1])
    assert adjuster.get_feature_names_out().tolist() == FEATURES[::-1]
    assert adjuster.transform(X_test.iloc[:, ::-1])[:, ::-1] == pytest.approx(expected, abs=1e-4)
    assert adjuster.transform(X_test.iloc[:1, ::-1])[0, ::-1] == pytest.approx(
        expected[0], abs=1e-4
    )


def test_transform_equals_fit_transform_with_missing_values_and_components():
    X, _ = simulate_cohort(0)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    adjuster = CovariateAdjuster(COVARIATES, pcs=2)
    assert adjuster.fit_transform(X) == pytest.approx(adjuster.transform(X), abs=1e-4)


@pytest.mark.parametrize(
    ("estimator", "method", "outcome_type"),
    [
        (StackedClassifier(), Stacked(), BinaryOutcome),
        (StackedRegressor(), Stacked(), ContinuousOutcome),
        (
            BioMMClassifier(**SMALL),
            BioMM("forest", Stage1Config(8, 20), Stage2Config(trees=30, repeats=2)),
            BinaryOutcome,
        ),
    ],
)
def test_adjuster_and_estimator_give_the_workflow_scores(estimator, method, outcome_type):
    X, y = simulate_cohort(0)
    X_test, _ = simulate_cohort(1)
    groups = {"a": range(10), "b": range(10, 30)}
    cohorts = [
        Dataset.from_matrix(frame[FEATURES].to_numpy().T, encode_design(frame))
        for frame in (X, X_test)
    ]
    (split,) = prepare_splits(cohorts, outcome_type(y.astype(float)), AdjustmentConfig(pcs=1))
    model = method.fit(split.training, Categories.from_mapping(groups), SeedKey(5))

    adjuster = CovariateAdjuster(COVARIATES, pcs=1)
    adjusted = adjuster.fit_transform(X, y)
    estimator.set_params(groups=groups, random_state=5)
    if outcome_type is BinaryOutcome:
        estimator.fit(adjusted, y, adjuster.compute_sample_weight(X, y))
        scores = estimator.predict_proba(adjuster.transform_cohort(X_test))[:, 1]
    else:
        estimator.fit(adjusted, y, unbalanced_design=adjuster.compute_design(X))
        scores = estimator.predict(adjuster.transform_cohort(X_test))
    assert scores == pytest.approx(model.predict(split.test)[:, 0], abs=1e-5)


def test_pipeline_keeps_integer_feature_names():
    X, y = simulate_cohort(0)
    X = X.set_axis([*range(30, 0, -1), *COVARIATES], axis=1)
    model = StackedClassifier({"signal": range(26, 31), "noise": range(1, 26)}, random_state=0)
    pipeline = make_pipeline(CovariateAdjuster(COVARIATES).set_output(transform="pandas"), model)
    assert pipeline.fit(X, y).score(X, y) > 0.75
    assert model.groups_[model.group_merit_.argmax()] == "signal"
    with pytest.raises(InputError, match="same order"):
        pipeline.predict(X.iloc[:, ::-1])


def test_compute_sample_weight_balances_covariates_or_warns():
    X, y = simulate_cohort(0)
    adjuster = CovariateAdjuster(COVARIATES).fit(X)
    weights = adjuster.compute_sample_weight(X, y)
    case_age = np.average(X["age"], weights=weights * y)
    assert case_age == pytest.approx(np.average(X["age"], weights=weights * (1 - y)), abs=0.05)
    with pytest.warns(UserWarning, match="barely overlap"):
        assert (adjuster.compute_sample_weight(X, X["site"]) == 1).all()
    with pytest.raises(InputError, match="needs classes"):
        adjuster.compute_sample_weight(X, X["age"])


def test_transform_rejects_new_levels_and_text_in_numbers():
    X, _ = simulate_cohort(0)
    adjuster = CovariateAdjuster(COVARIATES).fit(X)
    with pytest.raises(InputError, match="levels 'east'"):
        adjuster.transform(X.assign(site="east"))
    with pytest.raises(InputError, match="'age' has the values 'old'"):
        adjuster.transform(X.assign(age="old"))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"covariates": ["sex"]}, "lacks: 'sex'"),
        ({"covariates": "age"}, "list of columns"),
        ({"covariates": COVARIATES, "pcs": -1}, "adjust.pcs"),
        ({"covariates": ["site"], "categorical": ["age"]}, "not in covariates"),
        ({"covariates": COVARIATES, "categorical": ["age"]}, "too few samples"),
    ],
)
def test_fit_rejects_invalid_parameters(parameters, message):
    with pytest.raises(InputError, match=message):
        CovariateAdjuster(**parameters).fit(simulate_cohort(0)[0])
