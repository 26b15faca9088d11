"""Train/test splits, as indices into a study's samples. Cohorts are concatenated in order."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd
lazy from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from biomm.outcomes.base import Outcome
from biomm.preprocessing.config import CrossValidationConfig
from biomm.stats.grouped import list_group_indices
from biomm.utils.errors import InputError
from biomm.utils.rng import create_rng


@dataclass(frozen=True, eq=False)
class Split:
    """The samples that train and those that are scored.

    Attributes
    ----------
    train_indices, test_indices : ndarray
    repeat_index, fold_index : int or None
        None unless the split is a cross-validation fold.
    permutation_index : int or None
        None unless the split trains on a permuted outcome.
    held_out_cohort : int or None
        The code of the training cohort that the split scores, if it leaves one out.
    """

    train_indices: np.ndarray
    test_indices: np.ndarray
    repeat_index: int | None = None
    fold_index: int | None = None
    permutation_index: int | None = None
    held_out_cohort: int | None = None

    @property
    def seed_label(self) -> str:
        """The split's part of every random seed. Changing its format changes published scores."""
        if self.repeat_index is None or self.fold_index is None:
            return ""
        permutation_number = 0 if self.permutation_index is None else self.permutation_index + 1
        return f"{permutation_number}.{self.repeat_index + 1}.{self.fold_index + 1}"


def encode_groups(groups: pd.Series | pd.Index) -> np.ndarray:
    """Return a code from 0 for each group. A sample without a group forms its own."""
    codes = pd.factorize(groups)[0]
    is_missing = codes < 0
    codes[is_missing] = codes.max() + 1 + np.arange(is_missing.sum())
    return codes


def create_holdout_split(is_training: np.ndarray) -> Split:
    """Train on the samples of `is_training`, and score all others."""
    return Split(np.flatnonzero(is_training), np.flatnonzero(~is_training))


def create_cohort_splits(cohort_codes: np.ndarray) -> list[Split]:
    """Return a split for each cohort, which scores it and trains on the others."""
    return [
        replace(create_holdout_split(cohort_codes != code), held_out_cohort=code)
        for code in np.unique(cohort_codes).tolist()
    ]


def merge_folds(folds: Sequence[Sequence[Split]], cohort_codes: np.ndarray) -> list[Split]:
    """Join the cohorts' `folds`, whose indices are within the cohort, by repeat and fold."""
    is_test: dict[tuple[int | None, ...], np.ndarray] = {}
    for indices, cohort_folds in zip(list_group_indices(cohort_codes), folds, strict=True):
        for fold in cohort_folds:
            key = (fold.repeat_index, fold.fold_index, fold.permutation_index)
            mask = is_test.setdefault(key, np.zeros(len(cohort_codes), bool))
            mask[indices[fold.test_indices]] = True
    return [
        Split(np.flatnonzero(~mask), np.flatnonzero(mask), *key) for key, mask in is_test.items()
    ]


def create_kfold_splits(
    outcome: Outcome,
    sample_groups: np.ndarray | None,
    config: CrossValidationConfig,
    seed: int,
    permutation_index: int | None = None,
    source: str = "the training cohort",
) -> list[Split]:
    """Return repeated, stratified folds that keep each of `sample_groups` together."""
    if len(outcome) < 2 * config.folds:
        raise InputError(
            f"cross_validation.folds = {config.folds} needs {2 * config.folds} samples, "
            f"got {len(outcome)} in {source}."
        )
    description = f"A training fold of the cross-validation of {source}"
    splitter_type = StratifiedKFold
    if sample_groups is not None:
        description += ", which keeps related samples together,"
        splitter_type = StratifiedGroupKFold
        if (group_count := len(np.unique(sample_groups))) < config.folds:
            raise InputError(
                f"cross_validation.folds = {config.folds} needs as many groups (see `group`), "
                f"got {group_count} in {source}."
            )
    strata = outcome.compute_strata()
    splits = []
    for repeat_index in range(config.repeats):
        random_state = int(create_rng(seed, "folds", repeat_index).integers(2**31))
        splitter = splitter_type(config.folds, shuffle=True, random_state=random_state)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about a rare class
            folds = list(splitter.split(strata, strata, sample_groups))
        for fold_index, (train_indices, test_indices) in enumerate(folds):
            outcome.select_samples(train_indices).check_trainable(description)
            if len(test_indices):
                splits.append(
                    Split(train_indices, test_indices, repeat_index, fold_index, permutation_index)
                )
    return splits
