"""The LASSO and the elastic net, with glmnet's objective, penalty grid and tolerance.

Within each resample, ten-fold cross-validation selects the penalty with the lowest deviance.
"""

from dataclasses import dataclass

import numpy as np

from biomm.learners.penalized.layout import Penalty
from biomm.learners.penalized.regression import PenalizedRegression

GRID_SIZE = 100


@dataclass(frozen=True)
class ElasticNet(PenalizedRegression):
    """Penalized logistic, linear or Cox regression, with a cross-validated penalty.

    Parameters
    ----------
    l1_ratio : float
        The L1 fraction of the penalty, above 0: glmnet's `alpha`.
    """

    l1_ratio: float = 0.5

    def build_penalty(self, values: np.ndarray, counts: np.ndarray) -> Penalty:
        min_fraction = 0.01 if np.count_nonzero(counts) < len(values) else 1e-4
        grid_ratio = min_fraction ** (1 / (GRID_SIZE - 1))
        return Penalty(float(self.l1_ratio), self.unpenalized_count, GRID_SIZE, grid_ratio)


@dataclass(frozen=True)
class Lasso(ElasticNet):
    """The elastic net with a pure L1 penalty."""

    l1_ratio: float = 1.0
