"""Join a study's plan with its matrices, into what each fit may read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.matrix import ConcatenatedMatrix, FeatureMatrix, Rows
from biomm.preprocessing.plan import SplitPlan, StudyPlan
from biomm.preprocessing.pooling import PooledMatrix, align_outcome
from biomm.preprocessing.residualization import ResidualizedMatrix, Residualizer
from biomm.preprocessing.splits import Split
from biomm.stats.grouped import build_indicators, center_within_groups
from biomm.utils.rng import SeedKey


@dataclass(frozen=True, eq=False)
class SplitData:
    """The adjusted samples of one split."""

    split: Split
    training: TrainingSet
    test: Dataset
    features: FeatureMatrix  # of the training samples, followed by the test samples

    def read(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the training and the test values, from one read and one adjustment."""
        training, test = np.hsplit(self.features.read(rows), [self.training.sample_count])
        return np.ascontiguousarray(training), np.ascontiguousarray(test)

    def get_seed_key(self, seed: int) -> SeedKey:
        return SeedKey(seed, self.split.seed_label)


def _open_features(
    plan: StudyPlan,
    split_plan: SplitPlan,
    raw: FeatureMatrix,
    adjusted: Sequence[FeatureMatrix],
    held_out: Sequence[FeatureMatrix],
) -> tuple[FeatureMatrix, FeatureMatrix]:
    """Return the features of the split's training samples, and those of all of its samples."""
    split = split_plan.split
    training_count = len(split.train_indices)
    if split.fold_index is None:
        training = list(adjusted[: plan.training_cohort_count])
        tests = adjusted[plan.training_cohort_count :]
        if split.held_out_cohort is not None:
            del training[split.held_out_cohort]
            tests = [held_out[split.held_out_cohort]]
        return ConcatenatedMatrix(training), ConcatenatedMatrix([*training, *tests])
    order = np.concatenate([split.train_indices, split.test_indices])
    features = raw.select_samples(order)
    if plan.training_cohort_count == 1:
        residualizer = Residualizer(split_plan.basis, training_count, plan.standardize)
        features = ResidualizedMatrix(features, residualizer)
    else:
        codes = plan.cohort_codes[order]
        features = PooledMatrix(features, codes, split_plan.basis, training_count)
    return features.select_samples(np.arange(training_count)), features


def _build_unbalanced_design(split_plan: SplitPlan, cohort_codes: np.ndarray) -> np.ndarray:
    """Return the cohorts' indicators, and the terms of each cohort that is not balanced."""
    basis = split_plan.basis[: len(cohort_codes)]
    terms = [
        basis * (cohort_codes == code)[:, None] for code in np.flatnonzero(~split_plan.is_balanced)
    ]
    return np.hstack([build_indicators(cohort_codes), *terms], dtype=basis.dtype)


def _build_split_data(
    plan: StudyPlan,
    split_plan: SplitPlan,
    training_features: FeatureMatrix,
    features: FeatureMatrix,
) -> SplitData:
    split = split_plan.split
    training_count = len(split.train_indices)
    order = np.concatenate([split.train_indices, split.test_indices])
    codes = plan.cohort_codes[order]
    if split.held_out_cohort is not None:  # numbered as in a study that has it as its test cohort
        codes = codes - (codes > split.held_out_cohort)
        codes[training_count:] = plan.training_cohort_count - 1
    training_codes, test_codes = np.split(codes, [training_count])
    covariates = plan.covariates[order] if split_plan.covariates is None else split_plan.covariates
    # Otherwise a covariate that differs between the cohorts would identify them.
    covariates = center_within_groups(covariates, codes, training_count)
    outcome = plan.outcome
    if split.permutation_index is not None:
        outcome = plan.permuted_outcomes[split.permutation_index]
    groups = plan.sample_groups
    if groups is not None:
        groups = np.unique(groups[split.train_indices], return_inverse=True)[1]
    training = TrainingSet(
        Dataset(training_features, covariates[:training_count], training_codes),
        align_outcome(outcome.select_samples(split.train_indices), training_codes),
        split_plan.sample_weight,
        sample_groups=groups,
        unbalanced_design=_build_unbalanced_design(split_plan, training_codes),
    )
    test_features = features.select_samples(np.arange(training_count, len(order)))
    test = Dataset(test_features, covariates[training_count:], test_codes)
    return SplitData(split, training, test, features)


def open_splits(
    plan: StudyPlan,
    raw: FeatureMatrix,
    adjusted: Sequence[FeatureMatrix],
    held_out: Sequence[FeatureMatrix] = (),
) -> list[SplitData]:
    """Open every split of `plan`.

    `raw` has the training samples. `adjusted` has a matrix for every cohort, in the plan's order,
    and `held_out` one for each training cohort that is left out, from `hold_out_cohort`.
    """
    return [
        _build_split_data(plan, item, *_open_features(plan, item, raw, adjusted, held_out))
        for item in plan.splits
    ]
