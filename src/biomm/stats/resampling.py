"""Resamples of a training set, as counts. Weights enter as sampling probabilities.

A sample is out of bag where its count is 0. With `sample_groups`, bootstraps and folds give a
positive count either to all members of a group or to none.
"""

from typing import NamedTuple

import numpy as np

from biomm.utils.errors import InputError

MIN_RELATIVE_WEIGHT = 0.05  # of the group's mean weight; bounds the counts of the other members
MAX_STRATUM_COUNT = 10  # a target with more values is stratified by quantile


class Resamples(NamedTuple):
    counts: np.ndarray  # (resample_count, sample_count): how often each sample was drawn
    seeds: np.ndarray  # (resample_count,)
    sample_groups: np.ndarray | None = None  # codes from 0; a learner's inner folds honor them
    strata: np.ndarray | None = None  # codes from 0; each has its own baseline hazard in Loss.COX

    @classmethod
    def from_counts(
        cls, counts: np.ndarray, rng: np.random.Generator, sample_groups: np.ndarray | None = None
    ) -> Resamples:
        return cls(counts, rng.integers(2**63, size=len(counts)), sample_groups)

    def select(self, index: int) -> Resamples:
        return self._replace(counts=self.counts[index, None], seeds=self.seeds[index, None])


def _encode_groups(sample_groups: np.ndarray | None) -> np.ndarray | None:
    """Return consecutive group codes, or None if no two samples share a group."""
    if sample_groups is None:
        return None
    labels, codes = np.unique(sample_groups, return_inverse=True)
    if len(labels) < 2:
        raise InputError(
            f"Resampling requires at least 2 sample groups, got {len(labels)} "
            f"for {len(codes):,} samples. Check the column that defines the groups."
        )
    return codes if len(labels) < len(codes) else None


def _factor_weights(sample_weight: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factor `sample_weight` into each group's minimum, and each sample's multiple of that.

    The multiples are at least 1, so that no member of an in-bag group is rounded down to 0.
    """
    means = np.bincount(codes, sample_weight) / np.bincount(codes)
    weights = np.maximum(sample_weight, MIN_RELATIVE_WEIGHT * means[codes])
    group_weight = np.full(len(means), np.inf)
    np.minimum.at(group_weight, codes, weights)
    multiples = np.divide(weights, group_weight[codes], out=np.ones(len(codes)), where=weights > 0)
    return group_weight, multiples


def _round_randomly(expected_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.floor(expected_counts + rng.random(expected_counts.shape)).astype(np.int64)


def _draw_bootstrap_counts(
    weights: np.ndarray, bootstrap_count: int, rng: np.random.Generator
) -> np.ndarray:
    unit_count = len(weights)
    counts = list(rng.multinomial(unit_count, weights / weights.sum(), bootstrap_count))
    is_always_in_bag = np.all(counts, axis=0)
    while is_always_in_bag.any():
        # Excluding one unit ends the loop, even if its weight exceeds all others together.
        eligible = np.delete(np.arange(unit_count), is_always_in_bag.argmax())
        extra = np.zeros(unit_count, np.int64)
        extra[eligible] = rng.multinomial(unit_count, weights[eligible] / weights[eligible].sum())
        counts.append(extra)
        is_always_in_bag &= extra > 0
    return np.array(counts)


def round_weights(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Round `weights` to counts by systematic sampling. Equal weights give each sample once."""
    order = rng.permutation(np.flatnonzero(weights))
    edges = np.round(np.cumsum(weights[order] / weights[order].mean()), 9) + rng.random()
    counts = np.zeros(len(weights), np.int64)
    counts[order] = np.diff(np.floor(edges), prepend=0)
    return counts


def draw_bootstraps(
    sample_weight: np.ndarray,
    bootstrap_count: int,
    rng: np.random.Generator,
    sample_groups: np.ndarray | None = None,
) -> Resamples:
    """Draw `bootstrap_count` bootstraps, and more until each sample has been out of bag.

    With `sample_groups`, a bootstrap has one draw for each group. Expected counts remain
    proportional to the weights, once these are raised to MIN_RELATIVE_WEIGHT of their group's mean.
    Where weights differ within groups, the counts sum to more than the number of samples.
    """
    codes = _encode_groups(sample_groups)
    if codes is None:
        counts = _draw_bootstrap_counts(sample_weight, bootstrap_count, rng)
    else:
        group_weight, multiples = _factor_weights(sample_weight, codes)
        group_counts = _draw_bootstrap_counts(group_weight, bootstrap_count, rng)
        counts = _round_randomly(group_counts.take(codes, axis=1) * multiples, rng)
    return Resamples.from_counts(counts, rng, sample_groups)


def draw_full_samples(
    sample_weight: np.ndarray,
    repeat_count: int,
    rng: np.random.Generator,
    sample_groups: np.ndarray | None = None,
) -> Resamples:
    """Draw `repeat_count` roundings of `sample_weight`, for fits that hold nothing out."""
    counts = np.array([round_weights(sample_weight, rng) for _ in range(repeat_count)])
    return Resamples.from_counts(counts, rng, sample_groups)


def _compute_strata(target: np.ndarray) -> np.ndarray:
    levels, strata = np.unique(target, return_inverse=True)
    if len(levels) <= MAX_STRATUM_COUNT:
        return strata
    quantile_bins = np.searchsorted(np.sort(target), target) * MAX_STRATUM_COUNT // len(target)
    return np.unique(quantile_bins, return_inverse=True)[1]


def _assign_group_folds(
    target: np.ndarray, fold_count: int, rng: np.random.Generator, codes: np.ndarray
) -> np.ndarray:
    """Return each group's fold index.

    Greedily minimize the sum of squares of each fold's fraction of every stratum and of all
    samples, starting with the groups that hold the largest fractions.
    """
    strata = _compute_strata(target)
    counts = np.zeros((codes.max() + 1, strata.max() + 2))
    np.add.at(counts, (codes, strata), 1)
    counts[:, -1] = np.bincount(codes)
    fractions = counts / counts.sum(axis=0)
    fold_fractions = np.zeros((fold_count, fractions.shape[1]))
    folds = np.empty(len(fractions), np.int64)
    for group in np.lexsort((rng.random(len(fractions)), -np.square(fractions).sum(axis=1))):
        folds[group] = (fold_fractions @ fractions[group]).argmin()
        fold_fractions[folds[group]] += fractions[group]
    return folds


def assign_stratified_folds(
    target: np.ndarray,
    fold_count: int,
    rng: np.random.Generator,
    sample_groups: np.ndarray | None = None,
) -> np.ndarray:
    """Return each sample's fold index, balancing fold sizes and the distribution of `target`.

    A group is never split. With fewer groups (or samples) than folds, the last folds are empty.
    """
    codes = _encode_groups(sample_groups)
    if codes is None:
        return np.argsort(np.lexsort((rng.random(len(target)), target))) % fold_count
    return _assign_group_folds(target, fold_count, rng, codes)[codes]


def _round_group_weights(
    sample_weight: np.ndarray, rng: np.random.Generator, codes: np.ndarray | None
) -> np.ndarray:
    """As `round_weights`, but round a group's weights to 0 only all together."""
    if codes is None:
        return round_weights(sample_weight, rng)
    group_weight, multiples = _factor_weights(sample_weight, codes)
    return _round_randomly(round_weights(group_weight, rng)[codes] * multiples, rng)


def draw_folds(
    sample_weight: np.ndarray,
    target: np.ndarray,
    fold_count: int,
    repeat_count: int,
    rng: np.random.Generator,
    sample_groups: np.ndarray | None = None,
) -> Resamples:
    """Draw the training parts of a repeated, stratified cross-validation, without empty folds."""
    codes = _encode_groups(sample_groups)
    assignments = [
        assign_stratified_folds(target, fold_count, rng, codes) for _ in range(repeat_count)
    ]
    counts = [
        _round_group_weights(np.where(folds == fold_index, 0, sample_weight), rng, codes)
        for folds in assignments
        for fold_index in range(folds.max() + 1)
    ]
    return Resamples.from_counts(np.array(counts), rng, sample_groups)
