"""Plan a study's splits: who trains, with what weight, and how each fold is adjusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biomm.data.dataset import Dataset
from biomm.outcomes.base import Outcome
from biomm.preprocessing.adjustment import build_design
from biomm.preprocessing.config import AdjustmentConfig, CrossValidationConfig
from biomm.preprocessing.pooling import pool_weights, stack_padded
from biomm.preprocessing.residualization import Residualizer
from biomm.preprocessing.splits import (
    Split,
    create_cohort_splits,
    create_holdout_split,
    create_kfold_splits,
    merge_folds,
)
from biomm.stats.balancing import compute_effective_sample_size
from biomm.stats.grouped import list_group_indices
from biomm.stats.loss import Loss
from biomm.utils.rng import create_rng
lazy from biomm.preprocessing.component_check import log_outcome_components
lazy from biomm.utils.qc_log import QcLog


@dataclass(frozen=True, eq=False)
class SplitPlan:
    split: Split
    sample_weight: np.ndarray  # of the training samples
    is_balanced: np.ndarray  # for each training cohort, whether the weights balance its covariates
    basis: np.ndarray  # of each cohort's Residualizer, with the training samples first
    covariates: np.ndarray | None = None  # in that order; None for those of the StudyPlan


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """All that the methods need besides the features. It holds no test cohort's outcome."""

    splits: list[SplitPlan]  # the first trains on all training samples; the others on a part
    outcome: Outcome  # of the training samples
    permuted_outcomes: list[Outcome]  # by `Split.permutation_index`
    sample_groups: np.ndarray | None  # of the training samples
    covariates: np.ndarray  # of all samples, encoded with the training cohort's levels
    cohort_codes: np.ndarray  # of all samples
    standardize: bool

    @property
    def training_cohort_count(self) -> int:
        return len(self.splits[0].is_balanced)

    @property
    def leaves_cohorts_out(self) -> bool:
        return self.splits[-1].split.held_out_cohort is not None


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """The training cohort before adjustment, or a pool of several."""

    data: Dataset
    outcome: Outcome
    design: np.ndarray  # from `build_design`; of a pool, from `stack_padded`
    sample_groups: np.ndarray | None = None
    source: str = "The training cohort"
    pca_feature_count: int | None = None
    members: tuple[TrainingCohort, ...] = ()  # of a pool, in the order of its samples
    name: str = ""  # of a member, for the QC log

    @cached_property
    def parts(self) -> list[tuple[TrainingCohort, np.ndarray]]:
        """Each cohort that is adjusted and weighted by itself, and the indices of its samples."""
        indices = list_group_indices(self.data.cohort_codes)
        return list(zip(self.members or [self], indices, strict=True))


def _compute_weights(
    outcome: Outcome, covariates: np.ndarray, reference: Outcome, config: AdjustmentConfig
) -> tuple[np.ndarray, bool]:
    """Return one cohort's weights at the base rate of `reference`, and whether they balance."""
    weights = np.ones(len(outcome))
    is_balanced = False
    if config.balance:
        balancing = outcome.compute_balancing_weights(covariates)
        is_balanced = balancing.is_balanced
        if is_balanced:
            weights = balancing.weights
    return outcome.match_base_rate(weights, reference), is_balanced


def _plan_split(
    split: Split, outcome: Outcome, cohort: TrainingCohort, config: AdjustmentConfig
) -> SplitPlan:
    is_fold = split.fold_index is not None
    order = np.concatenate([split.train_indices, split.test_indices if is_fold else []]).astype(int)
    # All folds and all cohorts train at one base rate. Otherwise a fold that holds out more cases
    # would score lower, which biases the AUC below chance, and a cohort would predict the outcome.
    reference = cohort.outcome.select_samples(np.sort(order))
    rows = []
    for part, indices in cohort.parts:
        train_indices = np.flatnonzero(np.isin(indices, split.train_indices))
        if not len(train_indices):
            continue
        design = part.design
        if is_fold:
            design = build_design(
                part.data.select_samples(order[np.isin(order, indices)] - indices[0]),
                config,
                source=f"A training fold of {part.source}",
                fitted_count=len(train_indices),
                pca_feature_count=part.pca_feature_count,
            )
        weights, is_balanced = _compute_weights(
            outcome.select_samples(indices[train_indices]),
            part.data.covariates[train_indices],
            reference,
            config,
        )
        basis = Residualizer.fit(design, len(train_indices), config.standardize).basis
        rows.append((weights, is_balanced, basis))
    cohort_weights, are_balanced, bases = zip(*rows, strict=True)
    codes = cohort.data.cohort_codes
    return SplitPlan(
        split,
        pool_weights(cohort_weights, codes[split.train_indices]),
        np.array(are_balanced),
        stack_padded(bases, codes[order]),
    )


def _draw_permutations(cohort: TrainingCohort, count: int, seed: int) -> list[Outcome]:
    """Permute the outcome within each cohort."""
    rng = create_rng(seed, "refits")
    draws = [
        part.outcome.draw_permutations(part.data.covariates, count, rng) for part, _ in cohort.parts
    ]
    return [
        cohort.outcome.with_labels(np.concatenate([outcome.labels for outcome in outcomes]))
        for outcomes in zip(*draws, strict=True)
    ]


def _create_folds(
    cohort: TrainingCohort,
    outcome: Outcome,
    config: CrossValidationConfig,
    seed: int,
    permutation_index: int | None,
) -> list[Split]:
    """Split each cohort by itself, so that every fold can adjust and weight it."""
    folds = [
        create_kfold_splits(
            outcome.select_samples(indices),
            part.sample_groups,
            config,
            seed,
            permutation_index,
            part.source,
        )
        for part, indices in cohort.parts
    ]
    return merge_folds(folds, cohort.data.cohort_codes)


def plan_study(
    cohort: TrainingCohort,
    test_covariates: list[np.ndarray],
    adjustment: AdjustmentConfig,
    cross_validation: CrossValidationConfig,
    seed: int,
    held_out_covariates: Sequence[np.ndarray] = (),
) -> StudyPlan:
    """Plan the holdout of the cohorts in `test_covariates`, and of those that are left out in turn.

    If there are neither, plan the folds. `held_out_covariates` is from `hold_out_cohort`.
    """
    training_codes = cohort.data.cohort_codes
    test_codes = np.repeat(np.arange(len(test_covariates)), list(map(len, test_covariates)))
    cohort_codes = np.concatenate([training_codes, len(cohort.parts) + test_codes])
    holdout = create_holdout_split(cohort_codes < len(cohort.parts))
    splits = [_plan_split(holdout, cohort.outcome, cohort, adjustment)]
    permuted_outcomes: list[Outcome] = []
    if cross_validation.leave_cohort_out:
        for split, covariates in zip(
            create_cohort_splits(training_codes), held_out_covariates, strict=True
        ):
            split_plan = _plan_split(split, cohort.outcome, cohort, adjustment)
            splits.append(replace(split_plan, covariates=covariates))
    elif not test_covariates:
        if cross_validation.refits:
            permuted_outcomes = _draw_permutations(cohort, cross_validation.refits, seed)
        for permutation_index, outcome in [(None, cohort.outcome), *enumerate(permuted_outcomes)]:
            folds = _create_folds(cohort, outcome, cross_validation, seed, permutation_index)
            splits += [_plan_split(fold, outcome, cohort, adjustment) for fold in folds]
    return StudyPlan(
        splits,
        cohort.outcome,
        permuted_outcomes,
        cohort.sample_groups,
        np.vstack([cohort.data.covariates, *test_covariates]),
        cohort_codes,
        adjustment.standardize,
    )


def _log_balancing(weights: np.ndarray, is_balanced: bool, qc_log: QcLog) -> None:
    if is_balanced:
        effective_size = compute_effective_sample_size(weights)
        reason = f"effective sample size {effective_size:.0f} of {len(weights)}"
        qc_log.add("check", ["balancing weights"], "done", reason)
    else:
        reason = "cases and controls barely overlap in the covariates"
        qc_log.add("check", ["balancing weights"], "skipped", reason, code="balancing_skipped")


def log_training(
    plan: StudyPlan, cohort: TrainingCohort, config: AdjustmentConfig, qc_log: QcLog
) -> None:
    """Record whether removed components carry the outcome, and whether balancing succeeded."""
    holdout = plan.splits[0]
    for (part, indices), is_balanced in zip(cohort.parts, holdout.is_balanced, strict=True):
        part_log = QcLog(part.name or qc_log.cohort)
        log_outcome_components(
            part.design, part.data.covariates.shape[1], part.outcome, part.sample_groups, part_log
        )
        if config.balance and plan.covariates.size and plan.outcome.loss is Loss.LOGISTIC:
            _log_balancing(holdout.sample_weight[indices], is_balanced, part_log)
        qc_log.records += part_log.records
