import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from biomm.stats.logistic import fit_logistic_line


def test_fit_logistic_line_matches_scikit_learn():
    labels = np.arange(200) % 3 == 0
    scores = 5 + 0.1 * (labels + np.random.default_rng(0).normal(size=200))
    model = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
    model.fit(scores[:, None], labels)
    fitted_loss = log_loss(labels, model.predict_proba(scores[:, None]))
    null_loss = log_loss(labels, np.full(200, labels.mean()))
    nagelkerke_r2 = (1 - np.exp(2 * (fitted_loss - null_loss))) / (1 - np.exp(-2 * null_loss))
    expected = [model.intercept_[0], model.coef_[0, 0], nagelkerke_r2]
    line = fit_logistic_line(scores[None], labels.astype(float), np.ones(200))
    assert np.ravel(line) == pytest.approx(expected, rel=1e-4)
