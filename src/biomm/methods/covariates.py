"""The covariates alone, in a logistic, linear or Cox regression."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.outcomes.base import Outcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.cox import fit_cox
from biomm.stats.glm import RIDGE_PENALTY, LinearFit, fit_glm
from biomm.stats.scaling import Standardizer
from biomm.utils.rng import SeedKey


def _fit_regression(values: np.ndarray, training: TrainingSet, weights: np.ndarray) -> LinearFit:
    outcome = training.outcome
    if not isinstance(outcome, SurvivalOutcome):
        return fit_glm(values, training.target, outcome.loss, weights)
    strata = training.data.cohort_codes
    fit = fit_cox(values.T, outcome.labels, weights, strata, penalty=RIDGE_PENALTY)
    return LinearFit(outcome.fit_intercept(fit.coefficients @ values, weights), fit.coefficients)


@dataclass(frozen=True, eq=False)
class TermModel:
    """A regression of the outcome on a few terms."""

    standardizer: Standardizer
    linear_fit: LinearFit
    outcome_type: type[Outcome]

    @classmethod
    def fit(cls, terms: np.ndarray, training: TrainingSet) -> TermModel:
        """Fit `terms` x samples.

        Only the base rate of the balancing weights is kept: they remove the covariates' effect.
        """
        outcome = training.outcome
        weights = outcome.match_base_rate(np.ones(len(outcome)), outcome, training.sample_weight)
        standardizer, values = Standardizer.fit_transform(terms.astype(np.float32))
        return cls(standardizer, _fit_regression(values, training, weights), type(outcome))

    def predict(self, terms: np.ndarray) -> np.ndarray:
        values = self.standardizer.transform(terms.astype(np.float32))
        return self.outcome_type.apply_inverse_link(self.linear_fit.predict_linear(values))


@dataclass(frozen=True, eq=False)
class CovariateModel(OutputModel):
    term_model: TermModel
    diagnostics: FitDiagnostics = field(default_factory=FitDiagnostics)

    def predict(self, data: Dataset) -> np.ndarray:
        return self.term_model.predict(data.covariates.T)


@dataclass(frozen=True)
class CovariateBaseline(Method[CovariateModel]):
    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {"logit": cls()} if config.adjust.covariates else {}

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> CovariateModel:
        return CovariateModel(TermModel.fit(training.data.covariates.T, training))
