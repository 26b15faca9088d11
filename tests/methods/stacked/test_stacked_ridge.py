import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.linear_model import Ridge

from biomm.data.dataset import Dataset, TrainingSet
from biomm.methods.stacked.base_models import LinearTerms, fit_prior_model
from biomm.methods.stacked.kernel import Kernel
from biomm.methods.stacked.priors import NamedPrior, build_prior
from biomm.methods.stacked.ridge import PENALTIES, FoldBatch
from biomm.methods.stacked.stacking import fit_stacking_weights
from biomm.outcomes.continuous import ContinuousOutcome


@pytest.mark.parametrize("feature_count", [1, 12, 300])
@pytest.mark.parametrize("design_width", [0, 2])
def test_ridge_paths_match_scikit_learn(feature_count, design_width):
    rng = np.random.default_rng(feature_count)
    values = rng.normal(size=(feature_count, 40))
    design = rng.normal(size=(40, design_width))
    training = TrainingSet.create(
        Dataset.from_matrix(values),
        ContinuousOutcome(rng.normal(size=40)),
        rng.uniform(0.3, 1, 40),
        unbalanced_design=design,
    )
    folds = FoldBatch.create(training, rng)
    kernel = Kernel.fit(training.features)
    variances = rng.random((9, feature_count))
    prior = NamedPrior("", 1, build_prior(variances, kernel.is_nonconstant))
    model = fit_prior_model(training.features, kernel, folds, prior)
    standardized = kernel.standardizer.transform(values)

    def fit_reference(fold_index, penalty):
        scales = np.sqrt(variances[fold_index] / variances[fold_index].sum())
        # Columns of a large scale are in effect not penalized.
        terms = np.hstack([standardized.T * scales, 1e5 * design])
        ridge = Ridge(penalty, solver="svd")
        ridge.fit(terms, training.target, folds.sample_weight[fold_index])
        return ridge.coef_[:feature_count] * scales

    is_held_out = folds.fold_indices == 3
    for index, penalty in enumerate(PENALTIES):
        scores = folds.residualize((fit_reference(3, penalty) @ standardized)[None, None])[3, 0]
        actual = model.paths.out_of_fold[0, index]
        assert actual[is_held_out] == pytest.approx(scores[is_held_out], abs=2e-3)
        terms = LinearTerms(np.zeros((1, feature_count)), np.zeros((1, 40)))
        model.add_terms(terms, model.paths.dual_coefficients[:, :, index] / 9)
        coefficients = terms.direct + terms.dual @ standardized.T
        expected = np.mean([fit_reference(fold_index, penalty) for fold_index in range(9)], axis=0)
        assert coefficients[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("feature_count", [10, 90])
def test_kernel_holds_the_smaller_side(feature_count):
    values = np.random.default_rng(0).normal(size=(feature_count, 30))
    kernel = Kernel.fit(Dataset.from_matrix(values).features)
    standardized = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    expected = standardized.T @ standardized / feature_count
    assert kernel.multiply(np.eye(30)) == pytest.approx(expected, abs=1e-5)
    assert kernel.factors[0].size == 30 * min(feature_count, 30)
    eigenvalues = kernel.compute_components(np.random.default_rng(0)).eigenvalues
    assert eigenvalues == pytest.approx(np.linalg.eigvalsh(expected)[::-1], abs=1e-4)


def test_build_prior_replaces_small_variances_by_their_mean():
    variances = np.random.default_rng(0).permutation(2000) + 1.0
    prior = build_prior([variances], np.ones(2000, bool))
    actual = np.full(2000, prior.common_fractions[0] / 2000)
    actual[prior.rows] += prior.variances[0]
    expected = np.where(variances > 500, variances, 250.5) / variances.sum()
    assert actual == pytest.approx(expected, rel=1e-4)


def test_stacking_weights_move_from_the_prior_to_least_squares():
    covariances = np.array([[1, 0.5, 0.2], [0.5, 1, 0.3], [0.2, 0.3, 1]])
    correlations = np.array([0.3, 0.4, 0.0])
    prior = np.array([2.0, 1, 1])
    factor = np.linalg.cholesky(covariances)
    least_squares = nnls(factor.T, np.linalg.solve(factor, correlations))[0]
    few, many = (fit_stacking_weights(covariances, correlations, prior, size) for size in (2, 1e7))
    assert few == pytest.approx(prior / 4, abs=0.06)
    assert many == pytest.approx(least_squares / least_squares.sum(), abs=1e-3)
