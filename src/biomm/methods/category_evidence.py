"""Each category's enrichment, under the observed outcome and under its permutations."""

from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.io.store import iter_blocks
from biomm.methods.background import Background, Kernel
from biomm.methods.enrichment import compute_enrichment_z
from biomm.stats.scaling import Standardizer
from biomm.utils.rng import create_rng

PERMUTATION_COUNT = 399
MIN_MOMENT = 1e-12  # for a feature or a category that is constant
EVIDENCE_QUANTILE = 0.95  # of a category's permutations


class CategoryEvidence(NamedTuple):
    """Of one output."""

    enrichment: np.ndarray  # (1 + PERMUTATION_COUNT, category_count): z-scores, observed first
    squares: np.ndarray  # of each feature's ridge coefficient; 0 outside the categories
    fixed_rows: np.ndarray  # the features that are significant by themselves

    def compute_top_gene_shares(self, categories: Categories, gene_codes: np.ndarray) -> np.ndarray:
        """Return the part of each category's excess over the mean square that one gene holds.

        It is NaN unless the category is nominally enriched or has one of `fixed_rows`.
        """
        shares = np.full(len(categories.ids), np.nan)
        thresholds = np.quantile(self.enrichment[1:], EVIDENCE_QUANTILE, axis=0)
        is_fixed = np.isin(categories.members, self.fixed_rows)
        has_evidence = np.logical_or.reduceat(is_fixed, categories.offsets[:-1])
        has_evidence |= self.enrichment[0] > thresholds
        for category_index in np.flatnonzero(has_evidence).tolist():
            rows = categories.get_rows(category_index)
            genes = np.unique(gene_codes[rows], return_inverse=True)[1]
            excesses = np.bincount(genes, self.squares[rows] - 1)
            if excesses.max() > 0:
                shares[category_index] = excesses.max() / max(excesses.sum(), excesses.max())
        return shares


def _average_others(values: np.ndarray) -> np.ndarray:
    """Return each row's mean of the other rows, which keeps the rows exchangeable."""
    return (values.sum(axis=0, dtype=float) - values) / (len(values) - 1)


def _compute_output_evidence(
    training: TrainingSet, categories: Categories, kernel: Kernel, rng: np.random.Generator
) -> CategoryEvidence:
    features = training.features
    background = Background.fit(training, kernel)
    contrasts = background.draw_contrasts(training.sample_groups, PERMUTATION_COUNT, rng)
    contrasts = contrasts.astype(np.float32)
    # A feature with a fixed effect keeps it as evidence for its own categories.
    offsets = np.zeros(features.feature_count)
    offsets[background.fixed_rows] = background.fixed_coefficients

    membership = categories.build_membership_matrix(features.feature_count).T.tocsr()
    member_rows = np.flatnonzero(np.diff(membership.indptr))
    sums = np.zeros((len(categories.ids), len(contrasts)))
    totals = np.zeros(len(contrasts))
    observed = np.zeros(features.feature_count)
    for block in iter_blocks(len(member_rows), max(contrasts.shape)):
        rows = member_rows[block]
        coefficients = Standardizer.fit_transform(features.read(rows))[1] @ contrasts.T
        coefficients[:, 0] += offsets[rows]
        squares = np.square(coefficients)
        observed[rows] = squares[:, 0]
        squares /= _average_others(squares.T).T.clip(MIN_MOMENT)
        sums += membership[rows].T @ squares
        totals += squares.sum(axis=0)

    # Each permutation is relative to its own mean square: an effect on all features is no evidence.
    sums = sums.T / (totals[:, None] / len(member_rows)).clip(MIN_MOMENT)
    means = _average_others(sums)
    variances = _average_others(np.square(sums)) - np.square(means)
    return CategoryEvidence(
        compute_enrichment_z(sums, means.clip(MIN_MOMENT), variances.clip(MIN_MOMENT)),
        observed / (observed[member_rows].mean() or 1),
        background.fixed_rows,
    )


def compute_category_evidence(
    training: TrainingSet, categories: Categories, seed: int
) -> list[CategoryEvidence]:
    """Return the evidence of each output. All outputs share one set of permutations."""
    kernel = Kernel.fit(training.features)
    return [
        _compute_output_evidence(output, categories, kernel, create_rng(seed, "sign flips"))
        for output in training.split_outputs()
    ]
