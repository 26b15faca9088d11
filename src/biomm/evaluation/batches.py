"""Test whether the outcome is associated with the batches in which samples were measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.evaluation.cohort import EvaluationCohort
from biomm.outcomes.base import Outcome
from biomm.utils.rng import create_rng

SENTRIX_CHIP = "Sentrix chip"
SENTRIX_CHIP_PATTERN = r"(?:^|\D)(\d{9,12})_R\d\dC\d\d"
PERMUTATION_COUNT = 1999
FLAG_P_VALUE = 0.005
TIE_TOLERANCE = 1e-12
COLUMNS = ["cohort", "batch", "levels", "one_class_levels", "explained", "p_value", "flagged"]


class BatchAssociation(NamedTuple):
    level_count: int
    constant_level_count: int  # levels within which the outcome is constant
    explained_fraction: float  # of the outcome's variance, beyond its null expectation
    p_value: float


def _find_sentrix_chips(cohort: EvaluationCohort) -> pd.Series | None:
    """Return the chip IDs in the sample IDs, or in the first column that mostly has them."""
    samples = cohort.samples[cohort.is_labeled]
    for values in (samples.index.to_series(), *(samples[name] for name in samples)):
        chips = values.astype("string").str.extract(SENTRIX_CHIP_PATTERN)[0]
        if chips.count() > len(chips) / 2:
            return chips
    return None


def find_batches(cohort: EvaluationCohort, columns: Sequence[str]) -> dict[str, pd.Series]:
    """Return the labeled samples' levels of those `columns` that exist, and of Sentrix chips."""
    batches = {name: cohort.get_levels(name) for name in columns}
    chips = [part for part in map(_find_sentrix_chips, cohort.members) if part is not None]
    if chips:
        batches[SENTRIX_CHIP] = pd.concat(chips).reindex(cohort.samples.index[cohort.is_labeled])
    return {name: levels for name, levels in batches.items() if levels is not None}


def _encode_batches(levels: pd.Series) -> np.ndarray:
    """Pool the samples that are alone in their batch, which share no effect, as one level."""
    codes = pd.factorize(levels, use_na_sentinel=False)[0]
    return np.where(np.bincount(codes)[codes] > 1, codes, -1)


def condition_on_batches(
    cohort: EvaluationCohort, columns: Sequence[str]
) -> EvaluationCohort | None:
    """Return `cohort` with its `batch_codes`, or None if no batch is known.

    A batch with a constant outcome allows no comparison, so its samples lose their labels.
    """
    if len(cohort.members) > 1:
        pool = cohort.map_members(lambda member: condition_on_batches(member, columns) or member)
        return None if pool.batch_codes is None else pool
    batches = find_batches(cohort, columns)
    if not batches:
        return None
    batch_codes = np.zeros((len(batches), len(cohort.samples)), int)
    batch_codes[:, cohort.is_labeled] = list(map(_encode_batches, batches.values()))
    return drop_constant_batches(replace(cohort, batch_codes=batch_codes))


def find_comparable_samples(outcome: Outcome, codes: np.ndarray) -> np.ndarray:
    """Return the mask of the samples within whose level of `codes` the outcome is not constant."""
    levels, level_indices = np.unique(codes, return_inverse=True)
    is_nonconstant = [outcome.select_samples(codes == level).is_nonconstant for level in levels]
    return np.array(is_nonconstant, bool)[level_indices]


def drop_constant_batches(cohort: EvaluationCohort) -> EvaluationCohort:
    """Remove the labels of the batches in which the outcome is constant, until none is."""
    while cohort.batch_codes is not None and cohort.is_evaluable:
        batch_codes = cohort.batch_codes[:, cohort.is_labeled]
        is_comparable = np.all(
            [find_comparable_samples(cohort.outcome, codes) for codes in batch_codes], axis=0
        )
        if is_comparable.all():
            break
        cohort = cohort.restrict_labels(is_comparable)
    return cohort


def compute_batch_association(
    levels: pd.Series, outcome: Outcome, rng: np.random.Generator
) -> BatchAssociation:
    """Run a permutation ANOVA of the targets of `outcome` on `levels`.

    For classes, the targets are their indicators. For a time to event they are martingale
    residuals, which makes it a log-rank test.
    """
    codes = pd.factorize(levels.dropna())[0]
    outcome = outcome.select_samples(levels.notna().to_numpy())
    targets = outcome.compute_targets()
    sample_count = len(targets)
    sizes = np.bincount(codes)
    level_count = len(sizes)
    constant_count = len(np.unique(codes[~find_comparable_samples(outcome, codes)]))
    if level_count in (0, 1, sample_count) or not np.ptp(targets, axis=0).any():
        return BatchAssociation(level_count, constant_count, explained_fraction=0.0, p_value=1.0)
    centered = targets - targets.mean(axis=0)
    centered /= np.linalg.norm(centered)
    orders = np.tile(np.arange(sample_count), (PERMUTATION_COUNT + 1, 1))
    rng.permuted(orders[1:], axis=1, out=orders[1:])  # the first row is the observed order
    level_starts = np.cumsum(sizes) - sizes
    sums = np.add.reduceat(centered[orders[:, np.argsort(codes)]], level_starts, axis=1)
    between_fractions = np.square(sums).sum(axis=2) @ (1 / sizes)
    observed = between_fractions[0]
    null_expectation = (level_count - 1) / (sample_count - 1)
    return BatchAssociation(
        level_count,
        constant_count,
        explained_fraction=max(0.0, (observed - null_expectation) / (1 - null_expectation)),
        p_value=float(np.mean(between_fractions >= observed - TIE_TOLERANCE)),
    )


def build_batches_table(
    cohorts: Sequence[EvaluationCohort], columns: Sequence[str], seed: int
) -> pd.DataFrame:
    """Return batches.tsv: a row for each cohort and each of `columns`, and for Sentrix chips."""
    rows = []
    for cohort in cohorts:
        if not cohort.is_evaluable:
            continue
        for name, levels in find_batches(cohort, columns).items():
            rng = create_rng(seed, "batch", cohort.name, name)
            association = compute_batch_association(levels, cohort.outcome, rng)
            rows.append([cohort.name, name, *association, association.p_value < FLAG_P_VALUE])
    return pd.DataFrame(rows, columns=COLUMNS)


def find_associated_batches(
    cohort: EvaluationCohort, columns: Sequence[str], seed: int
) -> dict[str, np.ndarray]:
    """Return the labeled samples' codes of each batch variable that the outcome depends on."""
    table = build_batches_table(cohort.members, columns, seed)
    batches = find_batches(cohort, columns)
    names = table["batch"][table["p_value"] <= SIGNIFICANCE_LEVEL]
    return {name: _encode_batches(batches[name]) for name in names}
