import numpy as np
import pytest
from estimator_cases import SMALL, simulate_frames
from sklearn.metrics import roc_auc_score

from biomm import BioMMClassifier, InputError, score_category


def test_score_category_equals_stage1_of_the_estimator():
    X, y, X_test, y_test = simulate_frames()
    X = X.sort_index(axis=1)
    scores = score_category(X, y, X_test, bootstraps=8, trees=20, seed=4, category="all")
    model = BioMMClassifier(**SMALL, random_state=4).fit(X, y)
    assert np.array_equal(scores.out_of_bag, model.oob_scores_[:, 0])
    assert roc_auc_score(y_test, scores.test) > 0.9
    assert score_category(X, y, learner="logit", bootstraps=8).test.shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filter": {"topp": 2}}, "Did you mean 'top'"),
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"filter": {"test": "wilcoxon"}, "continuous": True}, "cannot use wilcoxon"),
        ({"learner": "forrest"}, "got 'forrest'"),
        ({"weights": np.zeros(120)}, "positive"),
        ({"X_test": np.zeros((2, 3))}, "Inconsistent shapes"),
        ({"X_test": np.full((2, 40), np.nan)}, "missing or infinite"),
    ],
)
def test_score_category_rejects_invalid_arguments(arguments, message):
    X, y, _, _ = simulate_frames()
    with pytest.raises(InputError, match=message):
        score_category(X, y, **arguments)
