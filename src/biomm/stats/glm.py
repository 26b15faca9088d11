"""Logistic and linear regression on a few terms, without shrinkage."""

from typing import NamedTuple

import numpy as np
lazy from sklearn.linear_model import LogisticRegression, Ridge

from biomm.stats.loss import Loss

# On standardized terms. It only keeps coefficients finite under separation or collinearity.
RIDGE_PENALTY = 0.01
MAX_ITERATIONS = 200


class LinearFit(NamedTuple):
    intercept: float
    coefficients: np.ndarray

    def predict_linear(self, values: np.ndarray) -> np.ndarray:
        return self.intercept + self.coefficients @ values


def fit_glm(
    values: np.ndarray, target: np.ndarray, loss: Loss, sample_weight: np.ndarray
) -> LinearFit:
    """Regress `target` on `values`, which is standardized terms x samples."""
    if loss is Loss.LOGISTIC:
        model = LogisticRegression(
            alpha=RIDGE_PENALTY, solver="newton-cholesky", max_iter=MAX_ITERATIONS
        )
    else:
        model = Ridge(RIDGE_PENALTY)
    model.fit(values.T.astype(float), target, sample_weight=sample_weight)
    return LinearFit(float(np.ravel(model.intercept_)[0]), np.ravel(model.coef_))
