"""Adjust a study's cohorts, given their names and covariate tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomm.data import MAIN_LAYER
from biomm.data.cohort import open_cohort
from biomm.data.covariates.design import encode_covariates
from biomm.data.dataset import Dataset
from biomm.data.layers import list_features
from biomm.data.matrix import ConcatenatedMatrix, FeatureMatrix
from biomm.io.frames import read_frame
from biomm.io.store import write_store
from biomm.outcomes.base import Outcome
from biomm.outcomes.labels import create_training_outcome
from biomm.preprocessing.adjustment import (
    FittedAdjustment,
    adjust_cohort,
    build_design,
    fit_adjustment,
)
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.covariates import align_covariates, match_units, pool_covariates
from biomm.preprocessing.level import (
    LevelReference,
    adjust_test_cohort,
    fit_level_reference,
    log_level,
)
from biomm.preprocessing.plan import TrainingCohort
from biomm.preprocessing.pooling import pool_outcomes, stack_padded
from biomm.stats.grouped import center_within_groups, list_group_indices
from biomm.utils.files import StrPath, read_arrays, read_json, write_arrays
from biomm.utils.qc_log import QcLog


@dataclass(frozen=True, eq=False)
class RawCohort:
    """A cohort's shared features before adjustment, with their names; or a pool of cohorts."""

    data: Dataset
    features: list[str]  # the main layer's come first
    main_feature_count: int
    covariate_table: pd.DataFrame  # indexed by sample ID
    source: str
    name: str = ""
    members: tuple[RawCohort, ...] = ()  # of a pool, in the order of its samples

    @classmethod
    def create(
        cls,
        matrix: FeatureMatrix | np.ndarray,
        features: list[str],
        covariate_table: pd.DataFrame,
        source: str,
        main_feature_count: int | None = None,
    ) -> RawCohort:
        data = Dataset.from_matrix(matrix, encode_covariates(covariate_table))
        return cls(data, features, main_feature_count or len(features), covariate_table, source)

    @classmethod
    def pool(cls, cohorts: Sequence[RawCohort]) -> RawCohort:
        """Concatenate the samples of the training `cohorts`. A single one is returned unchanged."""
        if len(cohorts) == 1:
            return cohorts[0]
        table = pool_covariates([cohort.covariate_table for cohort in cohorts])
        codes = np.repeat(np.arange(len(cohorts)), [cohort.data.sample_count for cohort in cohorts])
        matrix = ConcatenatedMatrix([cohort.data.features for cohort in cohorts])
        data = Dataset(matrix, encode_covariates(table), codes)
        return replace(cohorts[0], data=data, covariate_table=table, members=tuple(cohorts))

    @property
    def parts(self) -> tuple[RawCohort, ...]:
        """The cohorts that are adjusted by themselves. The first is the saved model's reference."""
        return self.members or (self,)

    def log_covariate_units(self, qc_log: QcLog) -> None:
        """Record the covariates that pooling rescaled."""
        for member in self.members[1:]:
            member_log = QcLog(member.name)
            match_units(member.covariate_table, self.members[0].covariate_table, member_log)
            qc_log.records += member_log.records

    def to_training_cohort(
        self, outcome: Outcome, design: np.ndarray, sample_groups: np.ndarray
    ) -> TrainingCohort:
        """`design` is `TrainingAdjustment.design`. `sample_groups` starts with this cohort's."""
        codes = sample_groups[: len(outcome)]
        groups = codes if len(np.unique(codes)) < len(codes) else None
        members = tuple(
            replace(
                member.to_training_cohort(
                    outcome.select_samples(indices), design[indices], codes[indices]
                ),
                name=member.name or member.source,
            )
            for member, indices in zip(
                self.members, list_group_indices(self.data.cohort_codes), strict=False
            )
        )
        return TrainingCohort(
            self.data, outcome, design, groups, self.source, self.main_feature_count, members
        )


@dataclass(frozen=True, eq=False)
class TrainingAdjustment:
    design: np.ndarray  # of a pool, each cohort's own, from `stack_padded`
    fitted: FittedAdjustment  # of a pool, that of its first cohort
    level_reference: LevelReference

    def write(self, path: StrPath) -> None:
        write_arrays(
            path, design=self.design, **vars(self.fitted), **self.level_reference._asdict()
        )

    @classmethod
    def read(cls, path: StrPath) -> TrainingAdjustment:
        arrays = read_arrays(path)
        reference = LevelReference._make(map(arrays.pop, LevelReference._fields))
        design = arrays.pop("design")
        return cls(design, FittedAdjustment(**arrays), reference)


def open_raw_cohort(
    store: StrPath, pairing: StrPath, features: StrPath, covariates: StrPath
) -> RawCohort:
    cohort = open_cohort(store, pairing)
    layers = read_json(features)["layers"]
    names = list_features(layers)
    matrix = cohort.get_matrix(names)
    raw = RawCohort.create(
        matrix, names, read_frame(covariates), cohort.source, len(layers[MAIN_LAYER])
    )
    return replace(raw, name=cohort.name)


def open_raw_cohorts(files: Mapping[str, Any]) -> list[RawCohort]:
    """Open the cohorts of the lists `stores`, `pairings` and `covariates`, on `features`."""
    return [
        open_raw_cohort(store, pairing, files["features"], covariates)
        for store, pairing, covariates in zip(
            files["stores"], files["pairings"], files["covariates"], strict=True
        )
    ]


def open_training_cohorts(files: Mapping[str, Any]) -> tuple[RawCohort, Outcome]:
    """Open and pool the cohorts of the lists `stores`, `pairings`, `covariates` and `labels`."""
    cohorts = open_raw_cohorts(files)
    label_tables = [
        read_frame(path).loc[cohort.covariate_table.index]
        for path, cohort in zip(files["labels"], cohorts, strict=True)
    ]
    outcome = pool_outcomes(list(map(create_training_outcome, label_tables)))
    return RawCohort.pool(cohorts), outcome


def _build_cohort_design(cohort: RawCohort, config: AdjustmentConfig) -> np.ndarray:
    return build_design(cohort.data, config, cohort.source, None, cohort.main_feature_count)


def _move_to_pooled_mean(
    fitted: FittedAdjustment, adjusted: FeatureMatrix, targets: np.ndarray, shifts: np.ndarray
) -> FittedAdjustment:
    """Return `fitted` with the means that its cohort would have if its targets rose by `shifts`.

    A pooled model predicts the pooled mean for adjusted values of 0. With the cohort's own means,
    every new sample's score would be off by the cohort's difference from the pool.
    """
    contrast = shifts @ np.linalg.pinv(targets - targets.mean(axis=0), rcond=1e-6)
    means = fitted.means.copy()
    for rows, block in adjusted.iter_blocks():
        factors = fitted.factors[rows]
        means[rows] += block @ contrast.astype(np.float32) / np.where(factors, factors, np.inf)
    return replace(fitted, means=means)


def adjust_training_cohort(
    cohort: RawCohort, outcome: Outcome, sample_groups: np.ndarray, config: AdjustmentConfig
) -> tuple[ConcatenatedMatrix, TrainingAdjustment]:
    """Return the adjusted features, and what test cohorts and the saved model need of the fit.

    The matrix has a part for each of `cohort.parts`.
    """
    designs = [_build_cohort_design(part, config) for part in cohort.parts]
    adjusted = ConcatenatedMatrix(
        [
            adjust_cohort(part.data, config, design).features
            for part, design in zip(cohort.parts, designs, strict=True)
        ]
    )
    fitted = fit_adjustment(cohort.parts[0].data, config, designs[0], cohort.main_feature_count)
    codes = cohort.data.cohort_codes
    targets = outcome.compute_targets()
    if cohort.members:
        shifts = targets.mean(axis=0) - targets[codes == 0].mean(axis=0)
        targets = center_within_groups(targets, codes)
        fitted = _move_to_pooled_mean(fitted, adjusted, targets, shifts)
    reference = fit_level_reference(adjusted, fitted, targets, sample_groups[: len(outcome)])
    return adjusted, TrainingAdjustment(stack_padded(designs, codes), fitted, reference)


def adjust_raw_test_cohort(
    cohort: RawCohort,
    training_covariates: pd.DataFrame,
    training: TrainingAdjustment,
    config: AdjustmentConfig,
    qc_log: QcLog,
    reference_covariates: pd.DataFrame | None = None,
) -> Dataset:
    """Return the adjusted features, with the covariates in the training cohort's columns.

    If that is a pool, `reference_covariates` are those of its first cohort.
    """
    design = _build_cohort_design(cohort, config)
    covariates = align_covariates(cohort.covariate_table, training_covariates, qc_log)
    data = replace(cohort.data, covariates=covariates)
    if not config.keep_level:
        return adjust_cohort(data, config, design)
    if reference_covariates is not None:
        aligned = align_covariates(cohort.covariate_table, reference_covariates, QcLog())
        data = replace(data, covariates=aligned)
    adjusted = adjust_test_cohort(data, design, config, training.fitted, training.level_reference)
    log_level(adjusted.level_weight, qc_log)
    return replace(adjusted.data, covariates=covariates)


class HeldOutCohort(NamedTuple):
    features: FeatureMatrix
    covariates: np.ndarray  # of the other cohorts' samples, followed by its own


def hold_out_cohort(
    cohort: RawCohort,
    others: RawCohort,
    outcome: Outcome,
    sample_groups: np.ndarray,
    config: AdjustmentConfig,
    qc_log: QcLog,
) -> HeldOutCohort:
    """Adjust a training `cohort` as a test cohort of the pool `others`, which has `outcome`."""
    _, training = adjust_training_cohort(others, outcome, sample_groups, config)
    data = adjust_raw_test_cohort(
        cohort, others.covariate_table, training, config, qc_log, others.parts[0].covariate_table
    )
    return HeldOutCohort(data.features, np.vstack([others.data.covariates, data.covariates]))


def write_adjusted_store(directory: StrPath, cohort: RawCohort, adjusted: FeatureMatrix) -> None:
    parts = ((cohort.features[rows], block) for rows, block in adjusted.iter_blocks())
    write_store(directory, list(cohort.covariate_table.index), parts)
