"""Principal components of a matrix that is read in blocks of features."""

from collections.abc import Callable, Iterable

import numpy as np
lazy from scipy.linalg import eigh

from biomm.stats.scaling import center_features

# Each call starts a new pass; a block is features x samples.
type BlockReader = Callable[[], Iterable[np.ndarray]]

MAX_EXACT_SAMPLES = 2500  # above this, the exact method's n**2 p exceeds subspace iteration
OVERSAMPLING = 20
POWER_ITERATIONS = 8


def _multiply_gram(
    read_blocks: BlockReader, fitted_count: int, vectors: np.ndarray | None
) -> np.ndarray:
    """Return the Gram matrix of all samples against the fitted ones, times `vectors` if given."""
    product: np.ndarray = np.zeros(())
    for block in read_blocks():
        values = center_features(block, fitted_count)[0]
        fitted = values if fitted_count == values.shape[1] else values[:, :fitted_count]
        product = product + values.T @ (fitted if vectors is None else fitted @ vectors)
    return product


def compute_principal_components(
    read_blocks: BlockReader, fitted_count: int, component_count: int
) -> np.ndarray:
    """Return samples x components, of norm 1 over the first `fitted_count` samples.

    The remaining samples are projected onto the components.
    """
    component_count = min(component_count, fitted_count - 1)
    if fitted_count <= MAX_EXACT_SAMPLES:
        product = reduced = _multiply_gram(read_blocks, fitted_count, None)
    else:
        shape = (fitted_count, component_count + OVERSAMPLING)
        product = np.random.default_rng(0).normal(size=shape)
        for _ in range(POWER_ITERATIONS):
            subspace = np.linalg.qr(product[:fitted_count])[0].astype(np.float32)
            product = _multiply_gram(read_blocks, fitted_count, subspace)
        reduced = subspace.T @ product[:fitted_count]
    dimension = reduced.shape[1]
    variances, vectors = eigh(
        reduced[:dimension], subset_by_index=(dimension - component_count, dimension - 1)
    )
    is_nonzero = variances > 1e-6 * max(variances[-1], 1e-30)
    scores = (product @ vectors[:, is_nonzero])[:, ::-1]
    scores /= np.linalg.norm(scores[:fitted_count], axis=0)
    extremes = scores[np.abs(scores[:fitted_count]).argmax(axis=0), np.arange(scores.shape[1])]
    return scores * np.sign(extremes)
