"""The linear kernel of all standardized features, from one pass over the matrix."""

from typing import NamedTuple

import numpy as np

from biomm.data.matrix import FeatureMatrix
from biomm.methods.stacked.ridge import multiply_rows
from biomm.stats.scaling import Standardizer

COMPONENT_COUNT = 64
POWER_ITERATIONS = 3


class Components(NamedTuple):
    """The leading eigenpairs of a kernel, in descending order."""

    eigenvalues: np.ndarray
    vectors: np.ndarray  # components x samples


class Kernel(NamedTuple):
    """The mean over the nonconstant features of each two samples' product."""

    standardizer: Standardizer
    # Float32 matrices whose product is the kernel: the Gram matrix, or the smaller features.
    factors: tuple[np.ndarray, ...]

    @classmethod
    def fit(cls, features: FeatureMatrix) -> Kernel:
        feature_count, sample_count = features.feature_count, features.sample_count
        is_wide = feature_count > sample_count
        means, scales = np.zeros((2, feature_count), np.float32)
        matrix = np.zeros((min(feature_count, sample_count), sample_count), np.float32)
        for rows, block in features.iter_blocks():
            (means[rows], scales[rows]), values = Standardizer.fit_transform(block)
            if is_wide:
                matrix += values.T @ values
            else:
                matrix[rows] = values
        nonconstant_count = max(int(np.isfinite(scales).sum()), 1)
        matrix /= nonconstant_count if is_wide else nonconstant_count**0.5
        return cls(Standardizer(means, scales), (matrix,) if is_wide else (matrix.T, matrix))

    @property
    def is_nonconstant(self) -> np.ndarray:
        return np.isfinite(self.standardizer.scales)

    @property
    def nonconstant_count(self) -> int:
        """The number of features that vary, and at least 1."""
        return max(int(self.is_nonconstant.sum()), 1)

    def multiply(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply `vectors`, whose last axis is the samples, by the kernel."""
        for factor in self.factors:
            vectors = multiply_rows(vectors, factor)
        return vectors

    def compute_components(self, rng: np.random.Generator) -> Components:
        """Approximate the leading principal components by subspace iteration."""
        sample_count = self.factors[-1].shape[1]
        basis = rng.standard_normal((min(COMPONENT_COUNT, sample_count), sample_count))
        for _ in range(POWER_ITERATIONS):
            basis = np.linalg.qr(self.multiply(basis).T)[0].T
        eigenvalues, rotation = np.linalg.eigh(self.multiply(basis) @ basis.T)
        return Components(eigenvalues[::-1].clip(0), rotation.T[::-1] @ basis)
