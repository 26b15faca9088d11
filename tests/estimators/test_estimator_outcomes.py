import numpy as np
import pytest
from estimator_cases import GROUPS, SMALL, simulate_frames
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from survival_data import simulate_times

from biomm import BioMMClassifier, CovariateAdjuster, InputError, StackedClassifier, StackedSurvival

X, LATENT, X_TEST, TEST_LATENT = simulate_frames(continuous=True)
NAMES = np.array(["low", "mid", "high"])
Y = simulate_times(LATENT, np.random.default_rng(0))


@pytest.mark.parametrize("model", [StackedClassifier(GROUPS), BioMMClassifier(GROUPS, **SMALL)])
def test_classifiers_accept_several_classes(model):
    y, y_test = (NAMES[np.digitize(latent, [-0.5, 0.5])] for latent in (LATENT, TEST_LATENT))
    probabilities = model.set_params(random_state=0).fit(X, y).predict_proba(X_TEST)
    assert model.classes_.tolist() == ["high", "low", "mid"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert roc_auc_score(y_test, probabilities, multi_class="ovr") > 0.8
    assert model.groups_[model.group_merit_[:, 0].argmax()] == "signal"
    assert model.oob_scores_.shape == (120, 3, 3)


def test_survival_predicts_the_true_risk():
    model = StackedSurvival(GROUPS, horizon=0.5, random_state=0).fit(X, Y)
    risks = model.predict(X_TEST)
    survival = model.predict_survival(X_TEST, [0, 0.5, 1])
    np.testing.assert_allclose(survival[:, :2], np.column_stack([np.ones(80), 1 - risks]))
    expected = np.exp(-np.outer(np.exp(TEST_LATENT), [0.5, 1]))
    errors = np.square(survival[:, 1:] - expected).mean(axis=0)
    assert (errors < 0.5 * expected.var(axis=0)).all()
    structured = np.rec.fromarrays([Y[:, 1] == 1, Y[:, 0]], names="status,days")
    np.testing.assert_array_equal(model.fit(X, structured).predict(X_TEST), risks)


def test_survival_is_scored_by_harrells_c():
    model = StackedSurvival(random_state=0).fit(X, Y)
    risks = model.predict(X)
    is_comparable = (Y[:, None, 0] < Y[:, 0]) & (Y[:, None, 1] == 1)
    assert model.score(X, Y) == pytest.approx((risks[:, None] > risks)[is_comparable].mean())
    assert cross_val_score(model, X, Y, cv=3).mean() > 0.65


@pytest.mark.parametrize(
    ("y", "parameters", "message"),
    [
        (Y[:, 0], {}, "two columns"),
        (Y[:, ::-1], {}, "first column is the time"),
        (Y * [-1, 1], {}, "negative times"),
        (Y * [1, 0], {}, "no events"),
        (Y * [np.nan, 1], {}, "missing"),
        (Y, {"horizon": 1e6}, "beyond its follow-up"),
        (Y, {"horizon": -1}, "positive time"),
    ],
)
def test_survival_names_invalid_input(y, parameters, message):
    with pytest.raises(InputError, match=message):
        StackedSurvival(**parameters).fit(X, y)


def test_adjuster_balances_several_classes():
    y = np.digitize(LATENT + np.random.default_rng(0).normal(0, 2, 120), [-1, 1])
    weights = CovariateAdjuster(["x0"]).fit(X).compute_sample_weight(X, y)
    means = [np.average(X["x0"][y == label], weights=weights[y == label]) for label in range(3)]
    assert np.ptp(means) < 0.3 * np.ptp(X["x0"].groupby(y).mean())


def test_feature_priors_are_matched_by_name_or_position():
    priors = dict.fromkeys(X.columns[:8], 5.0) | {"x9": -0.1, "unmeasured": 3.0}
    along_columns = [priors.get(name, np.nan) for name in X]
    by_name, by_position, without = (
        StackedSurvival(random_state=0, feature_priors=value).fit(X[:30], Y[:30]).predict(X_TEST)
        for value in (priors, along_columns, None)
    )
    np.testing.assert_array_equal(by_name, by_position)
    assert np.corrcoef(by_name, TEST_LATENT)[0, 1] > np.corrcoef(without, TEST_LATENT)[0, 1]
    with pytest.raises(InputError, match="names no column"):
        StackedSurvival(feature_priors={"cg1": 2}).fit(X, Y)
