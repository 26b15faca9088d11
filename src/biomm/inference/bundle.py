"""A `stacked` model together with all that is needed to score unadjusted samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from biomm.data.covariates.design import Levels, get_levels
from biomm.data.covariates.references import References
from biomm.data.dataset import Dataset
from biomm.methods.stacked.model import Coefficients
from biomm.outcomes import get_outcome_type
from biomm.outcomes.base import Outcome
from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.survival import SurvivalOutcome
from biomm.preprocessing.adjustment import FittedAdjustment
from biomm.preprocessing.cohorts import RawCohort, TrainingAdjustment
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.covariates import Ranges, compute_plausible_ranges
from biomm.preprocessing.level import LevelReference
from biomm.stats.baseline_hazard import RelativeHazard
from biomm.stats.correlation import compute_correlations
from biomm.utils.version import VERSION


class ProjectedAdjustment(NamedTuple):
    """A FittedAdjustment whose slopes and offsets are multiplied by the model's projections."""

    means: np.ndarray
    standard_deviations: np.ndarray
    factors: np.ndarray
    loadings: np.ndarray
    design_means: np.ndarray
    slopes: np.ndarray  # projections x design columns
    offsets: np.ndarray  # of the projections

    @classmethod
    def from_fitted(cls, fitted: FittedAdjustment, projections: np.ndarray) -> ProjectedAdjustment:
        return cls(
            fitted.means,
            fitted.standard_deviations,
            fitted.factors,
            fitted.loadings,
            fitted.design_means,
            slopes=projections.astype(float) @ fitted.slopes,
            offsets=projections.astype(float) @ fitted.offsets,
        )

    def get_scaling(self) -> FittedAdjustment:
        """Return the part that applies to each feature: all but the slopes and offsets."""
        return FittedAdjustment(
            self.means,
            self.standard_deviations,
            self.factors,
            self.loadings,
            self.design_means,
            slopes=np.zeros((len(self.means), len(self.design_means))),
            offsets=np.zeros_like(self.means),
        )

    def project(self, data: Dataset, coefficients: Coefficients) -> np.ndarray:
        """Return the projections of `data` after adjustment, as `Coefficients.project` does."""
        scaling = self.get_scaling()
        projected = coefficients.project(scaling.transform(data).features)
        return projected - self.slopes @ scaling.compute_design(data).T + self.offsets[:, None]


class LinearAgreement(NamedTuple):
    """The linear predictor against its main effects alone, in training. One value an output."""

    mean_differences: np.ndarray
    root_mean_squared_errors: np.ndarray  # after the mean difference is removed
    correlations: np.ndarray


@dataclass(frozen=True)
class ModelMetadata:
    adjustment: AdjustmentConfig
    outcome: OutcomeConfig
    layers: list[str]
    covariate_levels: Levels
    main_feature_count: int
    is_simulated: bool
    version: str
    outcome_parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ModelBundle:
    coefficients: Coefficients  # of all outputs, concatenated, so that one pass projects them
    product_counts: list[int]  # of each output
    adjustment: ProjectedAdjustment  # of the training cohort
    features: list[str]
    references: References  # of the covariate estimators
    metadata: ModelMetadata
    covariate_ranges: Ranges
    level_reference: LevelReference | None  # None in a model of biomm 0.1
    linear_agreement: LinearAgreement | None = None
    baseline_hazard: RelativeHazard | None = None

    @property
    def outcome_type(self) -> type[Outcome]:
        return get_outcome_type(self.metadata.outcome)

    @property
    def class_names(self) -> list[str]:
        """Empty unless the outcome has several outputs."""
        return self.metadata.outcome_parameters.get("class_names", [])

    @property
    def main_effect_rows(self) -> np.ndarray:
        """The first row of each output in `coefficients.projections`."""
        return np.cumsum([0, *(1 + 2 * count for count in self.product_counts[:-1])])

    @cached_property
    def outputs(self) -> list[Coefficients]:
        projections, offsets, product_weights = self.coefficients
        return list(
            map(
                Coefficients,
                np.split(projections, self.main_effect_rows[1:]),
                np.split(offsets, self.main_effect_rows[1:]),
                np.split(product_weights, np.cumsum(self.product_counts[:-1], dtype=int)),
                strict=True,
            )
        )

    def compute_linear_predictors(self, projected: np.ndarray) -> np.ndarray:
        """Return samples x outputs, given the result of `coefficients.project`."""
        parts = np.split(projected, self.main_effect_rows[1:])
        return np.column_stack(
            list(map(Coefficients.combine_projections, self.outputs, parts, strict=True))
        )


def _measure_linear_agreement(bundle: ModelBundle, data: Dataset) -> LinearAgreement:
    projected = bundle.adjustment.project(data, bundle.coefficients)
    complete = bundle.compute_linear_predictors(projected).T
    main_effects = (projected + bundle.coefficients.offsets[:, None])[bundle.main_effect_rows]
    weights = np.ones((1, data.sample_count))
    correlations = [
        compute_correlations(values[None], target, weights).item()
        for values, target in zip(main_effects, complete, strict=True)
    ]
    differences = complete - main_effects
    return LinearAgreement(
        differences.mean(axis=1), differences.std(axis=1), np.array(correlations)
    )


def build_bundle(
    model_arrays: Mapping[str, np.ndarray],
    cohort: RawCohort,
    training: TrainingAdjustment,
    references: References,
    *,
    training_outcome: Outcome,
    out_of_fold_predictions: np.ndarray,
    adjustment: AdjustmentConfig,
    outcome: OutcomeConfig,
    layers: Sequence[str],
    is_simulated: bool,
) -> ModelBundle:
    """Join `model_arrays`, from `Model.export_arrays`, with the adjustment of `cohort`.

    `out_of_fold_predictions` is samples x outputs, along `training_outcome`.
    """
    outputs = [
        Coefficients._make(model_arrays[f"{index}/{name}"] for name in Coefficients._fields)
        for index in range(out_of_fold_predictions.shape[1])
    ]
    coefficients = Coefficients._make(map(np.concatenate, zip(*outputs, strict=True)))
    metadata = ModelMetadata(
        adjustment,
        outcome,
        list(layers),
        get_levels(cohort.covariate_table),
        cohort.main_feature_count,
        is_simulated,
        VERSION,
        training_outcome.get_parameters(),
    )
    baseline_hazard = None
    if isinstance(training_outcome, SurvivalOutcome):
        baseline_hazard = training_outcome.estimate_relative_hazard(out_of_fold_predictions[:, 0])
    bundle = ModelBundle(
        coefficients,
        [len(output.product_weights) for output in outputs],
        ProjectedAdjustment.from_fitted(training.fitted, coefficients.projections),
        cohort.features,
        references,
        metadata,
        compute_plausible_ranges(cohort.covariate_table.filter(adjustment.covariates)),
        training.level_reference,
        baseline_hazard=baseline_hazard,
    )
    if not any(bundle.product_counts):
        return bundle
    return replace(bundle, linear_agreement=_measure_linear_agreement(bundle, cohort.data))
