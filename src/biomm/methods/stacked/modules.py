"""Modules: the leading principal components of each category, beside those of all features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.data.matrix import FeatureMatrix
from biomm.methods.stacked.kernel import Components, Kernel
from biomm.methods.stacked.model import MAX_MODULE_SCORE
from biomm.methods.stacked.ridge import multiply_rows

MODULES_PER_CATEGORY = 3
SUBSPACE_DIMENSION = 8
POWER_ITERATIONS = (2, 2)  # between orthonormalizations
MIN_MODULE_SCALE = 1e-3  # a component with a smaller standard deviation is rounding error
MAX_GLOBAL_COMPONENTS = 20
BATCH_VALUE_COUNT = 2**18  # so that a batch of categories stays in the processor's cache


class Modules(NamedTuple):
    loadings: np.ndarray  # modules of a category x `Categories.members`
    scores: np.ndarray  # categories x modules x training samples, with variance 1
    variance_fractions: np.ndarray  # of each category, explained by its first module


def _select_global_components(kernel: Kernel, components: Components) -> np.ndarray:
    """Return the components of all features that have twice the largest variance of noise."""
    sample_count = components.vectors.shape[1]
    max_noise_eigenvalue = (1 + np.sqrt(sample_count / kernel.nonconstant_count)) ** 2
    is_global = components.eigenvalues > 2 * max_noise_eigenvalue
    max_count = min(MAX_GLOBAL_COMPONENTS, sample_count // 4 + 1)
    return components.vectors[is_global][:max_count].astype(np.float32)


def _iter_batches(sizes: np.ndarray, sample_count: int) -> Iterator[np.ndarray]:
    """Yield the indices of categories of similar size, the largest first."""
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        count = max(
            1, BATCH_VALUE_COUNT // (max(sizes[order[0]], SUBSPACE_DIMENSION) * sample_count)
        )
        yield order[:count]
        order = order[count:]


def _find_directions(
    values: np.ndarray, subspace: np.ndarray, global_components: np.ndarray
) -> np.ndarray:
    """Return categories x modules x features. `values` is categories x features x samples."""
    for iteration_count in POWER_ITERATIONS:
        for _ in range(iteration_count):
            subspace = (values @ subspace.mT).mT @ values
            if len(global_components):
                subspace -= multiply_rows(subspace, global_components.T) @ global_components
        subspace = np.linalg.qr(subspace.mT)[0].mT
    projected = values @ subspace.mT
    rotations = np.linalg.eigh(projected.mT @ projected)[1][..., ::-1]
    return (projected @ rotations[..., :MODULES_PER_CATEGORY]).mT


def find_modules(
    features: FeatureMatrix,
    categories: Categories,
    kernel: Kernel,
    components: Components,
    rng: np.random.Generator,
) -> Modules:
    """Run subspace iteration in each category. It uses no outcome, so all folds share the result.

    The subspace is orthogonal to the global components, which would otherwise lead everywhere.
    """
    sample_count = features.sample_count
    sizes = categories.sizes
    subspace = rng.standard_normal((SUBSPACE_DIMENSION, sample_count), np.float32)
    global_components = _select_global_components(kernel, components)
    loadings = np.zeros((MODULES_PER_CATEGORY, len(categories.members)), np.float32)
    scores = np.zeros((len(sizes), MODULES_PER_CATEGORY, sample_count), np.float32)
    variance_fractions = np.zeros(len(sizes))
    for batch in _iter_batches(sizes, sample_count):
        positions = np.arange(sizes[batch[0]])
        is_member = positions < sizes[batch, None]
        members = (categories.offsets[batch, None] + positions)[is_member]
        rows = categories.members[members]
        values = np.zeros((*is_member.shape, sample_count), np.float32)
        values[is_member] = kernel.standardizer.transform(features.read(rows), rows)
        directions = _find_directions(values, subspace, global_components)
        module_count = directions.shape[1]
        norms = np.linalg.norm(directions, axis=-1, keepdims=True)
        directions /= np.where(norms > MIN_MODULE_SCALE * norms[:, :1], norms, np.inf)
        projected = directions @ values
        scales = projected.std(axis=-1, keepdims=True)
        variance_fractions[batch] = scales[:, 0, 0] ** 2 / sizes[batch].clip(1)
        scales[scales < MIN_MODULE_SCALE] = np.inf
        scores[batch, :module_count] = projected / scales
        loadings[:module_count, members] = (directions / scales).mT[is_member].T
    return Modules(loadings, scores.clip(-MAX_MODULE_SCORE, MAX_MODULE_SCORE), variance_fractions)
