"""Fit ridge regressions with different priors, and average them by their out-of-fold loss.

The priors are estimated again in every inner fold, so the out-of-fold loss has no selection bias.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.data.feature_priors import FeaturePriors
from biomm.data.matrix import FeatureMatrix
from biomm.methods.base import FitDiagnostics
from biomm.methods.enrichment import compute_category_log_odds
from biomm.methods.stacked.base_models import (
    BaseModel,
    LinearTerms,
    fit_prior_model,
    fit_score_model,
)
from biomm.methods.stacked.calibration import fit_calibrations
from biomm.methods.stacked.evidence import Evidence, compute_evidence
from biomm.methods.stacked.interactions import Interactions, ProductModel, fit_product_model
from biomm.methods.stacked.kernel import Kernel
from biomm.methods.stacked.model import Coefficients, StackedModel, compute_category_scores
from biomm.methods.stacked.modules import MODULES_PER_CATEGORY, Modules, find_modules
from biomm.methods.stacked.priors import compute_score_weights, iter_priors
from biomm.methods.stacked.ridge import FoldBatch, multiply_rows
from biomm.methods.stacked.stacking import Stack, fit_shrunken_slope, fit_slope, fit_stack
from biomm.outcomes.base import Calibration
from biomm.stats.regression import residualize_columns
from biomm.utils.rng import SeedKey

MIN_SLOPE = 0.005  # of a stack that does not predict: it keeps a ranking near the base rate
MIN_REPORTED_FRACTION = 0.005


class SharedFit(NamedTuple):
    """What all outputs share."""

    categories: Categories
    folds: FoldBatch
    kernel: Kernel
    evidence: Evidence
    modules: Modules
    stack: Stack
    main_effects: np.ndarray  # outputs x standardized features, on the scale of the stack
    feature_means: np.ndarray  # of the standardized features, under the sample weights
    remark: str


class OutputFit(NamedTuple):
    """One output on its target's scale, before calibration."""

    main_effects: np.ndarray
    interactions: Interactions
    products: ProductModel
    out_of_fold: np.ndarray  # centered


def _merge_base_models(
    training: TrainingSet, kernel: Kernel, models: Sequence[BaseModel], stack: Stack
) -> tuple[np.ndarray, np.ndarray]:
    """Return `SharedFit.main_effects` and `SharedFit.feature_means`, from one pass.

    The effects are the mean over the folds' fits, which reduces the variance of their priors.
    """
    features = training.features
    output_count = len(stack.out_of_fold)
    terms = LinearTerms(
        np.zeros((output_count, features.feature_count)),
        np.zeros((output_count, features.sample_count)),
    )
    for model, weights in zip(models, stack.weights, strict=True):
        dual_coefficients = weights @ model.paths.dual_coefficients
        model.add_terms(terms, dual_coefficients / len(dual_coefficients))
    vectors = np.vstack([terms.dual, training.sample_weight / training.sample_weight.sum()])
    products = np.empty((len(vectors), features.feature_count))
    for rows, block in features.iter_blocks():
        products[:, rows] = multiply_rows(vectors, kernel.standardizer.transform(block, rows).T)
    return terms.direct + products[:-1], products[-1]


def _describe_stack(models: Sequence[BaseModel], stack: Stack) -> str:
    parts = [
        f"{fraction:.2f} ({model.name})"
        for model, fraction in zip(models, stack.fractions, strict=True)
        if fraction >= MIN_REPORTED_FRACTION
    ]
    return f"stacking weights {', '.join(parts)}" if parts else "no feature varies"


def _fit_shared(
    training: TrainingSet,
    categories: Categories,
    feature_priors: FeaturePriors | None,
    rng: np.random.Generator,
) -> SharedFit:
    features = training.features
    folds = FoldBatch.create(training, rng)
    kernel = Kernel.fit(features)
    components = kernel.compute_components(rng)
    evidence = compute_evidence(training, categories, kernel, components, folds, rng)
    models = [
        fit_prior_model(features, kernel, folds, prior)
        for prior in iter_priors(evidence, categories, kernel.is_nonconstant, feature_priors)
    ]
    if feature_priors is not None and feature_priors.is_signed:
        score_weights = compute_score_weights(feature_priors)
        models.append(fit_score_model(features, kernel, folds, score_weights))
    predictions = np.array([model.paths.out_of_fold.swapaxes(0, 1) for model in models])
    stack = fit_stack(predictions, np.array([model.weight for model in models], float), folds)
    return SharedFit(
        categories,
        folds,
        kernel,
        evidence,
        find_modules(features, categories, kernel, components, rng),
        stack,
        *_merge_base_models(training, kernel, models, stack),
        _describe_stack(models, stack),
    )


def _compute_residuals(training: TrainingSet, scores: np.ndarray) -> np.ndarray:
    """Return the target beyond `scores` and their link, whose curvature is no interaction."""
    outcome = training.outcome
    intercept, slope = outcome.fit_calibration(scores, training.sample_weight)
    terms = np.column_stack([scores, outcome.apply_inverse_link(intercept + slope * scores)])
    return residualize_columns(training.target, terms, training.sample_weight)


def _build_coefficients(
    shared: SharedFit, main_effects: np.ndarray, products: ProductModel, sample_weight: np.ndarray
) -> Coefficients:
    """Return coefficients of the unstandardized features, with a weighted mean score of 0."""
    categories, modules = shared.categories, shared.modules
    category_indices, module_indices = np.divmod(products.pairs, MODULES_PER_CATEGORY)
    projections = np.zeros((1 + products.pairs.size, len(main_effects)), np.float32)
    projections[0] = main_effects
    for projection, category_index, module_index in zip(
        projections[1:], category_indices.flat, module_indices.flat, strict=True
    ):
        members = categories.get_member_slice(category_index)
        projection[categories.members[members]] = modules.loadings[module_index, members]
    standardizer = shared.kernel.standardizer
    projections /= standardizer.scales
    offsets = -projections.astype(float) @ standardizer.means
    product_scores = products.weights @ modules.scores[category_indices, module_indices].prod(1)
    offsets[0] -= main_effects @ shared.feature_means
    offsets[0] -= np.average(product_scores, weights=sample_weight)
    return Coefficients(projections, offsets, products.weights)


def _build_diagnostics(
    features: FeatureMatrix,
    shared: SharedFit,
    output_index: int,
    coefficients: Coefficients,
    interactions: Interactions,
    out_of_fold_predictions: np.ndarray,
) -> FitDiagnostics:
    categories, evidence = shared.categories, shared.evidence
    standardizer = shared.kernel.standardizer
    z_scores = evidence.z_scores[..., output_index]
    ranking_scores = compute_category_log_odds(evidence.category_z_scores[:, -1, output_index])
    np.maximum.at(
        ranking_scores, interactions.pairs // MODULES_PER_CATEGORY, interactions.log_odds[:, None]
    )
    importances = coefficients.compute_feature_importances(standardizer.scales)
    remarks = [shared.remark]
    if product_count := len(coefficients.product_weights):
        remarks.append(f"{product_count} interaction term{'s' * (product_count > 1)}")
    return FitDiagnostics(
        "; ".join(remarks),
        compute_category_scores(
            features, categories, standardizer, z_scores, shared.folds.fold_indices
        ),
        ranking_scores,
        category_importances=categories.build_membership_matrix(len(importances)) @ importances,
        feature_importances=np.square(z_scores[categories.members, -1]),
        out_of_fold_predictions=out_of_fold_predictions,
    )


def _fit_output(training: TrainingSet, shared: SharedFit, output_index: int) -> OutputFit:
    """Scale one output of the stack to its target, and add any products."""
    sample_weight, folds = training.sample_weight, shared.folds
    stack, target = shared.stack.out_of_fold[output_index], folds.targets[-1, output_index]
    slope = max(fit_slope(stack, target, sample_weight), MIN_SLOPE)
    residual_folds = folds.with_targets(_compute_residuals(training, slope * stack)[None])
    interactions, products = fit_product_model(shared.modules, residual_folds)
    if len(products.weights):  # a stack that predicts by chance would dilute them
        slope = max(fit_shrunken_slope(stack, target, folds), MIN_SLOPE)
    scores = slope * stack + products.out_of_fold
    scores -= np.average(scores, weights=sample_weight)
    return OutputFit(slope * shared.main_effects[output_index], interactions, products, scores)


def _build_model(
    training: TrainingSet,
    shared: SharedFit,
    output_index: int,
    output: OutputFit,
    calibration: Calibration,
) -> StackedModel:
    intercept, slope = calibration
    products = output.products._replace(weights=slope * output.products.weights)
    coefficients = _build_coefficients(
        shared, slope * output.main_effects, products, training.sample_weight
    )
    coefficients.offsets[0] += intercept
    predictions = training.outcome.apply_inverse_link(intercept + slope * output.out_of_fold)
    return StackedModel(
        coefficients,
        type(training.outcome),
        shared.categories,
        shared.kernel.standardizer,
        shared.evidence.z_scores[:, -1, output_index].copy(),
        _build_diagnostics(
            training.features, shared, output_index, coefficients, output.interactions, predictions
        ),
    )


def fit_stacked(
    training: TrainingSet,
    categories: Categories,
    seed: SeedKey,
    feature_priors: FeaturePriors | None = None,
) -> list[StackedModel]:
    """Return a model for each output of `training`. They share priors and stacking weights."""
    if feature_priors is not None:
        feature_priors.check_feature_count(training.features.feature_count)
    shared = _fit_shared(training, categories, feature_priors, seed.create_rng("stacked"))
    parts = training.split_outputs()
    outputs = [_fit_output(part, shared, index) for index, part in enumerate(parts)]
    scores = np.array([output.out_of_fold for output in outputs])
    calibrations = fit_calibrations(training.outcome, scores, training.sample_weight)
    return [
        _build_model(part, shared, index, outputs[index], calibrations[index])
        for index, part in enumerate(parts)
    ]
