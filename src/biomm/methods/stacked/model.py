"""A fitted `stacked` model: a coefficient for each feature, and a few products of modules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset
from biomm.data.matrix import FeatureMatrix
from biomm.methods.base import FitDiagnostics, OutputModel
from biomm.methods.final import normalize_importances
from biomm.outcomes.base import Outcome
from biomm.stats.scaling import Standardizer

MAX_MODULE_SCORE = 3  # in standard deviations: a product of two outliers would dominate the score


class Coefficients(NamedTuple):
    """The linear predictor. The field names are the names of the exported arrays.

    Attributes
    ----------
    projections : float32 ndarray of shape (1 + 2 * product_count, feature_count)
        The main effects, followed by the two factors of each product.
    offsets : ndarray of shape (1 + 2 * product_count,)
    product_weights : ndarray of shape (product_count,)
    """

    projections: np.ndarray
    offsets: np.ndarray
    product_weights: np.ndarray

    def project(self, features: FeatureMatrix) -> np.ndarray:
        """Return `projections` @ `features`, in one pass over the matrix."""
        projected = np.zeros((len(self.projections), features.sample_count))
        for rows, block in features.iter_blocks():
            projected += self.projections[:, rows].astype(float) @ block
        return projected

    def combine_projections(self, projected: np.ndarray) -> np.ndarray:
        """Return the linear predictor, given the result of `project`."""
        terms = projected + self.offsets[:, None]
        factors = terms[1:].clip(-MAX_MODULE_SCORE, MAX_MODULE_SCORE)
        return terms[0] + self.product_weights @ (factors[::2] * factors[1::2])

    def compute_feature_importances(self, standard_deviations: np.ndarray) -> np.ndarray:
        """Return each feature's fraction of the squared, standardized coefficients."""
        term_weights = np.concatenate([[1], np.repeat(np.square(self.product_weights), 2) / 2])
        scales = np.nan_to_num(standard_deviations, posinf=0)
        return normalize_importances(term_weights @ np.square(self.projections * scales))


def compute_category_scores(
    features: FeatureMatrix,
    categories: Categories,
    standardizer: Standardizer,
    z_scores: np.ndarray,
    fold_indices: np.ndarray,
) -> np.ndarray:
    """Sum each category's features, weighted by the column of `z_scores` of each sample's fold."""
    membership = categories.build_membership_matrix(features.feature_count).tocsc()
    scores = np.zeros((len(categories.ids), features.sample_count), np.float32)
    for rows, block in features.iter_blocks():
        values = standardizer.transform(block, rows)
        scores += membership[:, rows] @ (values * z_scores[rows][:, fold_indices])
    norms = np.sqrt(membership @ np.square(z_scores))
    return scores / np.maximum(norms, 1e-9)[:, fold_indices]


@dataclass(frozen=True, eq=False)
class StackedModel(OutputModel):
    coefficients: Coefficients
    outcome_type: type[Outcome]
    categories: Categories
    standardizer: Standardizer
    z_scores: np.ndarray  # of each feature, over all training samples
    diagnostics: FitDiagnostics

    def predict_linear(self, data: Dataset) -> np.ndarray:
        """Return the calibrated linear predictor: log-odds, or a value on the target's scale."""
        return self.coefficients.combine_projections(self.coefficients.project(data.features))

    def predict(self, data: Dataset) -> np.ndarray:
        return self.outcome_type.apply_inverse_link(self.predict_linear(data))

    def score_categories(self, data: Dataset) -> np.ndarray:
        return compute_category_scores(
            data.features,
            self.categories,
            self.standardizer,
            self.z_scores[:, None],
            fold_indices=np.zeros(data.sample_count, np.int64),
        )

    def export_arrays(self) -> dict[str, np.ndarray]:
        return self.coefficients._asdict()
