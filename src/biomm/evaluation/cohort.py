"""A cohort with its outcome, for evaluation. No earlier step reads a test cohort's labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from biomm.data.covariates.design import encode_covariates
from biomm.data.covariates.measured import parse_levels
from biomm.evaluation import get_evaluator
from biomm.evaluation.base import Evaluator
from biomm.evaluation.pooled import PooledEvaluator
from biomm.io.frames import read_frame
from biomm.io.tables import find_column
from biomm.outcomes import OUTCOME_TYPES
from biomm.outcomes.base import Outcome
from biomm.outcomes.labels import create_training_outcome
from biomm.preprocessing.pooling import align_outcome, center_outcome
from biomm.preprocessing.storage import read_plan
from biomm.stats.balancing import BalancingWeights
from biomm.stats.grouped import build_indicators
from biomm.stats.partial_correlation import PartialCorrelation
from biomm.stats.variance import Sampling
from biomm.utils.files import read_arrays

# In cross-validation, two samples each train the model that scores the other. Their chance
# agreement therefore counts twice, which at most doubles the variance of a null statistic.
CROSS_VALIDATION_VARIANCE_FACTOR = 2.0


class Validation(StrEnum):
    """The column `tested_by` of metrics.tsv."""

    TEST_COHORT = "test cohort"
    CROSS_VALIDATION = "cross-validation"
    HELD_OUT_COHORT = "held-out cohort"


class HeldOutSplit(NamedTuple):
    """The split that leaves a training cohort out."""

    split_index: int
    training_outcome: Outcome


@dataclass(frozen=True, eq=False)
class EvaluationCohort:
    """One cohort's samples, or those of a pool of cohorts, in the order of their predictions.

    Attributes
    ----------
    name : str
    samples : DataFrame
        The sample table as text, indexed by sample ID.
    covariates : DataFrame
    outcome : Outcome
        Of the labeled samples, as are `design`, `balancing`, `sampling` and `sample_groups`.
    is_labeled : ndarray of shape (sample_count,)
    sample_indices : ndarray of shape (sample_count,)
        Into the study's samples, which are the sample axis of a MethodResult.
    group_codes : ndarray of shape (sample_count,) or None
        Related samples share a code.
    is_cross_validated : bool
        Whether its predictions come from folds of itself.
    batch_codes : ndarray of shape (batch_variable_count, sample_count) or None
        The batches within which the adjusted metric compares samples.
    member_names : ndarray of shape (sample_count,) or None
        In a pool, each sample's cohort. Its `evaluator` compares samples within these only.
    leaves_cohorts_out : bool
        Whether the members of a pool are held out in turn.
    held_out_split : HeldOutSplit or None
        Of such a member.
    has_training : bool
        False in a study of external scores alone, whose first cohort is a test cohort too.
    """

    name: str
    samples: pd.DataFrame
    covariates: pd.DataFrame
    outcome: Outcome
    is_labeled: np.ndarray
    sample_indices: np.ndarray
    group_codes: np.ndarray | None = None
    is_cross_validated: bool = False
    batch_codes: np.ndarray | None = None
    member_names: np.ndarray | None = None
    leaves_cohorts_out: bool = False
    held_out_split: HeldOutSplit | None = None
    has_training: bool = True

    @classmethod
    def create(
        cls,
        name: str,
        samples: pd.DataFrame,
        covariates: pd.DataFrame,
        labels: pd.Series | np.ndarray,
        reference: Outcome | str,
        sample_groups: np.ndarray | None = None,
        first_index: int = 0,
    ) -> EvaluationCohort:
        """Build a cohort whose samples start at `first_index`. A missing label is NaN.

        `reference` is the training outcome, or the name of a type that has no parameters.
        """
        values = np.asarray(labels, float)
        is_labeled = ~np.isnan(values).any(axis=tuple(range(1, values.ndim)))
        build = OUTCOME_TYPES[reference] if isinstance(reference, str) else reference.with_labels
        outcome = build(values[is_labeled])
        sample_indices = first_index + np.arange(len(samples))
        return cls(name, samples, covariates, outcome, is_labeled, sample_indices, sample_groups)

    @classmethod
    def pool(
        cls, cohorts: Sequence[EvaluationCohort], leaves_cohorts_out: bool = False
    ) -> EvaluationCohort:
        """Concatenate the training `cohorts`. A single one is returned unchanged."""
        first = cohorts[0]
        if len(cohorts) == 1:
            return first
        names = [cohort.name for cohort in cohorts]
        labels = np.concatenate([cohort.outcome.labels for cohort in cohorts])
        group_codes = [cohort.group_codes for cohort in cohorts if cohort.group_codes is not None]
        return cls(
            "+".join(names),
            pd.concat(cohort.samples for cohort in cohorts),
            pd.concat(cohort.covariates for cohort in cohorts),
            first.outcome.with_labels(labels),
            np.concatenate([cohort.is_labeled for cohort in cohorts]),
            np.concatenate([cohort.sample_indices for cohort in cohorts]),
            np.concatenate(group_codes) if group_codes else None,
            first.is_cross_validated,
            _concatenate_batch_codes(cohorts),
            np.repeat(names, [len(cohort.samples) for cohort in cohorts]),
            leaves_cohorts_out,
        )

    @cached_property
    def member_codes(self) -> np.ndarray:
        """Each labeled sample's cohort within a pool."""
        if self.member_names is None:
            return np.zeros(len(self.outcome), int)
        return pd.factorize(self.member_names)[0][self.is_labeled]

    @cached_property
    def members(self) -> list[EvaluationCohort]:
        """The cohorts of a pool, or else this cohort alone."""
        if self.member_names is None:
            return [self]
        outcome = self.outcome
        if self.is_cross_validated:  # the predictions are free of the cohorts' means too
            outcome = center_outcome(outcome, self.member_codes)
        masks = {name: self.member_names == name for name in pd.unique(self.member_names)}
        return [
            EvaluationCohort(
                str(name),
                self.samples[mask].dropna(axis=1, how="all"),
                self.covariates[mask].dropna(axis=1, how="all"),
                outcome.select_samples(mask[self.is_labeled]),
                self.is_labeled[mask],
                self.sample_indices[mask],
                None if self.group_codes is None else self.group_codes[mask],
                self.is_cross_validated,
                None if self.batch_codes is None else self.batch_codes[:, mask],
            )
            for name, mask in masks.items()
        ]

    def map_members(
        self, function: Callable[[EvaluationCohort], EvaluationCohort]
    ) -> EvaluationCohort:
        """Return the pool of `function`'s result for each of `members`."""
        return self.pool(list(map(function, self.members)), self.leaves_cohorts_out)

    @property
    def validation(self) -> Validation:
        if self.is_cross_validated:
            return Validation.CROSS_VALIDATION
        return Validation.HELD_OUT_COHORT if self.held_out_split else Validation.TEST_COHORT

    @property
    def labels(self) -> np.ndarray:
        """The label of every sample, with NaN where it has none."""
        labels = np.full((len(self.samples), *self.outcome.labels.shape[1:]), np.nan)
        labels[self.is_labeled] = self.outcome.labels
        return labels

    @property
    def label_columns(self) -> dict[str, np.ndarray]:
        """`labels` as the columns of a result table."""
        columns = self.labels.reshape(len(self.samples), -1).T
        return dict(zip(self.outcome.label_columns, columns, strict=True))

    @cached_property
    def evaluator(self) -> Evaluator:
        evaluator = get_evaluator(self.outcome.name)
        return (
            evaluator if self.member_names is None else cast(Evaluator, PooledEvaluator(evaluator))
        )

    @cached_property
    def is_evaluable(self) -> bool:
        return any(member.outcome.is_nonconstant for member in self.members)

    @cached_property
    def design(self) -> np.ndarray:
        """The covariates, and an indicator for each member and each level of `batch_codes`."""
        columns = [
            encode_covariates(self.covariates)[self.is_labeled],
            build_indicators(self.member_codes),
        ]
        if self.batch_codes is not None:
            for codes in self.batch_codes[:, self.is_labeled]:
                columns.append(codes[:, None] == np.unique(codes))
        return np.hstack(columns)

    @cached_property
    def balancing(self) -> BalancingWeights:
        return self.evaluator.fit_covariate_model(self.outcome, self.design)

    @cached_property
    def partial_correlation(self) -> PartialCorrelation:
        return PartialCorrelation.fit(self.outcome.labels, self.balancing.terms, self.sampling)

    @cached_property
    def sample_groups(self) -> np.ndarray | None:
        """Consecutive codes from 0, or None if no two samples share a group."""
        if self.group_codes is None:
            return None
        groups, codes = np.unique(self.group_codes[self.is_labeled], return_inverse=True)
        return codes if len(groups) < len(codes) else None

    @cached_property
    def sampling(self) -> Sampling:
        factor = CROSS_VALIDATION_VARIANCE_FACTOR if self.is_cross_validated else 1.0
        return Sampling(self.sample_groups, factor)

    def restrict_labels(self, mask: np.ndarray) -> EvaluationCohort:
        """Return the cohort with the labels of `mask` only, which is of the labeled samples."""
        is_labeled = self.is_labeled.copy()
        is_labeled[self.is_labeled] = mask
        return replace(self, outcome=self.outcome.select_samples(mask), is_labeled=is_labeled)

    def get_levels(self, name: str) -> pd.Series | None:
        """Return the labeled samples' column `name`, or None if the sample table lacks it."""
        if self.member_names is not None:  # the members may spell the column differently
            parts = [member.get_levels(name) for member in self.members]
            if all(part is None for part in parts):
                return None
            return pd.concat(parts).reindex(self.samples.index[self.is_labeled])
        column = find_column(self.samples.columns, name)
        return parse_levels(self.samples[column][self.is_labeled]) if column else None

    def select_labeled(self, predictions: np.ndarray) -> np.ndarray:
        """Select from `predictions`, whose last two axes are the study's samples and outputs."""
        return predictions.take(self.sample_indices[self.is_labeled], axis=-2).astype(float)


def _concatenate_batch_codes(cohorts: Sequence[EvaluationCohort]) -> np.ndarray | None:
    """No two cohorts share a code. One that lacks a batch variable is a single batch of it."""
    variable_count = max(
        0 if item.batch_codes is None else len(item.batch_codes) for item in cohorts
    )
    parts = []
    for index, cohort in enumerate(cohorts):
        codes = np.zeros((variable_count, len(cohort.samples)), int)
        if cohort.batch_codes is not None:
            codes[: len(cohort.batch_codes)] = cohort.batch_codes
        parts.append(codes * len(cohorts) + index)
    return np.hstack(parts) if variable_count else None


def read_cohorts(files: Mapping[str, Any], names: Sequence[str]) -> list[EvaluationCohort]:
    """Return a study's training cohort, which may be a pool, followed by its test cohorts.

    `files` lists the `samples`, `covariates` and `labels` of each of `names`, and has the study's
    `groups` and, unless nothing is trained, its `plan`.
    """
    plan = read_plan(files["plan"]) if files.get("plan") else None
    outcome = plan.outcome if plan else create_training_outcome(read_frame(files["labels"][0]))
    group_codes = read_arrays(files["groups"])["codes"]
    cohorts = []
    first_index = 0
    for name, samples_path, covariates_path, labels_path in zip(
        names, files["samples"], files["covariates"], files["labels"], strict=True
    ):
        covariates = read_frame(covariates_path)
        samples = read_frame(samples_path).loc[covariates.index]
        labels = outcome.read_labels(read_frame(labels_path).loc[covariates.index])
        sample_groups = group_codes[first_index : first_index + len(samples)]
        cohorts.append(
            EvaluationCohort.create(
                name, samples, covariates, labels, outcome, sample_groups, first_index
            )
        )
        first_index += len(samples)
    if plan is None:
        return [replace(cohort, has_training=False) for cohort in cohorts]
    count = plan.training_cohort_count
    return [EvaluationCohort.pool(cohorts[:count], plan.leaves_cohorts_out), *cohorts[count:]]


def list_members(cohorts: Sequence[EvaluationCohort]) -> list[EvaluationCohort]:
    """Return `cohorts` with a pool replaced by its members."""
    return [member for cohort in cohorts for member in cohort.members]


def _hold_out_member(pool: EvaluationCohort, index: int) -> EvaluationCohort:
    is_training = pool.member_codes != index
    outcome = align_outcome(
        pool.outcome.select_samples(is_training), pool.member_codes[is_training]
    )
    return replace(pool.members[index], held_out_split=HeldOutSplit(1 + index, outcome))


def select_test_cohorts(cohorts: Sequence[EvaluationCohort]) -> list[EvaluationCohort]:
    """Return the training cohorts that are held out in turn, and then the test cohorts.

    If there are neither, return the training cohort as cross-validated.
    """
    training, *test_cohorts = cohorts
    if not training.has_training:
        return list(cohorts)
    held_out_count = len(training.members) if training.leaves_cohorts_out else 0
    held_out = [_hold_out_member(training, index) for index in range(held_out_count)]
    return [*held_out, *test_cohorts] or [replace(training, is_cross_validated=True)]
