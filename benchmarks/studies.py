"""Studies in memory, grouped, adjusted and split by the workflow's own code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.data.dataset import Dataset
from biomm.data.matrix import ArrayMatrix
from biomm.outcomes.base import Outcome
from biomm.outcomes.binary import BinaryOutcome
from biomm.preprocessing.cohorts import (
    RawCohort,
    adjust_raw_test_cohort,
    adjust_training_cohort,
    hold_out_cohort,
)
from biomm.preprocessing.config import AdjustmentConfig, CrossValidationConfig
from biomm.preprocessing.plan import StudyPlan, log_training, plan_study
from biomm.preprocessing.split_data import SplitData, open_splits
from biomm.simulation.samples import COVARIATES
from biomm.simulation.scenarios import SimulatedStudy
from biomm.utils.qc_log import QcLog

DEFAULT_ADJUSTMENT = AdjustmentConfig()
PAPER_ADJUSTMENT = AdjustmentConfig(standardize=False, keep_level=False, balance=False)
DEFAULT_CROSS_VALIDATION = CrossValidationConfig()


class PreparedStudy(NamedTuple):
    plan: StudyPlan
    splits: list[SplitData]
    qc_log: QcLog


def prepare_study(
    cohorts: Sequence[RawCohort],
    outcome: Outcome,
    sample_groups: np.ndarray,
    adjustment: AdjustmentConfig = DEFAULT_ADJUSTMENT,
    cross_validation: CrossValidationConfig = DEFAULT_CROSS_VALIDATION,
    seed: int = 0,
    training_count: int = 1,
) -> PreparedStudy:
    """Run the rules adjust_training, adjust_test, adjust_held_out and splits.

    The first `training_count` of `cohorts` are pooled, and have `outcome`; each one's `source` is
    its name in the QC log. `sample_groups` is from `preprocessing.groups.assign_sample_groups`.
    """
    raw = RawCohort.pool(cohorts[:training_count])
    qc_log = QcLog()
    features, fitted = adjust_training_cohort(raw, outcome, sample_groups, adjustment)
    tests = []
    held_out = []
    for code, cohort in enumerate(cohorts):
        cohort_log = QcLog(cohort.source)
        if code >= training_count:
            reference = cohorts[0].covariate_table
            tests.append(
                adjust_raw_test_cohort(
                    cohort, raw.covariate_table, fitted, adjustment, cohort_log, reference
                )
            )
        elif cross_validation.leave_cohort_out:
            others = RawCohort.pool([part for part in raw.parts if part is not cohort])
            indices = np.flatnonzero(raw.data.cohort_codes != code)
            labels, groups = outcome.select_samples(indices), sample_groups[indices]
            held_out.append(hold_out_cohort(cohort, others, labels, groups, adjustment, cohort_log))
        qc_log.records += cohort_log.records
    training = raw.to_training_cohort(outcome, fitted.design, sample_groups)
    plan = plan_study(
        training,
        [data.covariates for data in tests],
        adjustment,
        cross_validation,
        seed,
        [data.covariates for data in held_out],
    )
    log_training(plan, training, adjustment, qc_log)
    stores = [
        [ArrayMatrix(matrix.read(slice(None))) for matrix in matrices]
        for matrices in (
            [*features.parts, *(data.features for data in tests)],
            [data.features for data in held_out],
        )
    ]
    return PreparedStudy(plan, open_splits(plan, raw.data.features, *stores), qc_log)


def prepare_splits(
    cohorts: Sequence[Dataset],
    outcome: Outcome,
    adjustment: AdjustmentConfig = DEFAULT_ADJUSTMENT,
    cross_validation: CrossValidationConfig = DEFAULT_CROSS_VALIDATION,
    sample_groups: np.ndarray | None = None,
    seed: int = 0,
) -> list[SplitData]:
    """As `prepare_study`, for unnamed features and numeric covariates."""
    raw_cohorts = [
        RawCohort.create(
            data.features,
            list(map(str, range(data.features.feature_count))),
            pd.DataFrame(data.covariates, dtype=float).add_prefix("covariate "),
            "A cohort",
        )
        for data in cohorts
    ]
    if sample_groups is None:
        sample_groups = np.arange(len(outcome))
    return prepare_study(
        raw_cohorts, outcome, sample_groups, adjustment, cross_validation, seed
    ).splits


def prepare_simulated_study(
    study: SimulatedStudy, adjustment: AdjustmentConfig = DEFAULT_ADJUSTMENT
) -> SplitData:
    """Return the holdout split of `study`, adjusted for all of its covariates."""
    cohorts = [
        Dataset.from_matrix(betas, table[COVARIATES].to_numpy(float))
        for betas, table in zip(study.betas, study.sample_tables, strict=True)
    ]
    outcome = BinaryOutcome(study.sample_tables[0]["label"].to_numpy(float))
    return prepare_splits(cohorts, outcome, adjustment)[0]
