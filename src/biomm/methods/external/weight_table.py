"""A linear score as a table: its terms' coefficients, its link, and its values for imputation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from biomm.data.scales import Scale
from biomm.methods.external.config import Link, TableScale

TERM_COLUMN = "CpGmarker"
COEFFICIENT_COLUMN = "CoefficientTraining"
CLASS_SEPARATOR = ":"  # CoefficientTraining:<class>
LEVEL_SEPARATOR = "="  # <covariate>=<level>
MEAN_COLUMN = "mean"
INTERCEPT = "intercept"

OUTCOME_LINKS: dict[str, Link] = {
    "binary": "logit",
    "continuous": "identity",
    "multiclass": "logit",
    "survival": "cloglog",
}
METHYLATION_TABLE_SCALES: Mapping[TableScale, Scale] = {
    "betas": Scale.BETAS,
    "m_values": Scale.M_VALUES,
    "percentages": Scale.PERCENTAGES,
}


@dataclass(frozen=True, eq=False)
class WeightTable:
    """The linear predictor is `intercepts` + `coefficients`.T @ the terms' values.

    Attributes
    ----------
    coefficients : DataFrame
        Terms x outputs. Several outputs are named by their classes.
    intercepts : ndarray of shape (output_count,)
    means : Series
        Along the terms; NaN where the table gives none.
    link : str or None
        None if the sum is known only up to a linear map.
    scale : str
    covariate_terms : tuple of str
        The terms that are known not to be features: `<covariate>` or `<covariate>=<level>`.
    horizon : float or None
        The time by which a cloglog link gives the probability of the event.
    """

    coefficients: pd.DataFrame
    intercepts: np.ndarray
    means: pd.Series
    link: Link | None
    scale: TableScale
    covariate_terms: tuple[str, ...] = ()
    horizon: float | None = None

    @property
    def absolute_weights(self) -> pd.Series:
        return self.coefficients.abs().sum(axis=1)

    def select_terms(self, terms: pd.Index) -> WeightTable:
        return replace(
            self,
            coefficients=self.coefficients.loc[terms],
            means=self.means[terms],
            covariate_terms=tuple(term for term in self.covariate_terms if term in terms),
        )

    def fix_covariates(self) -> WeightTable:
        """Return the table without covariate terms, which enter the intercepts at their means."""
        terms = list(self.covariate_terms)
        intercepts = self.intercepts + (self.means[terms] @ self.coefficients.loc[terms]).to_numpy()
        return replace(self.select_terms(self.means.index.drop(terms)), intercepts=intercepts)
