"""The EWAS: each feature's adjusted association with the outcome, and its replication.

The estimates are those of least squares. A finding must also pass the controlled test, of the
feature's ranks given all that the audit controls for: least squares alone has false findings with
batches, with a noisy covariate, and with outliers in a rare class.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.stats import rankdata

from biomm.data.matrix import FeatureMatrix
from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.reestimation import reestimate_covariates
from biomm.io.frames import MIN_P_VALUE
from biomm.io.store import iter_blocks
from biomm.preprocessing.adjustment import build_design
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.pooling import align_outcome
from biomm.stats.linear_model import FeatureTests, LinearModel, compute_fdr, compute_inflation
from biomm.stats.scaling import center_features


@dataclass(frozen=True, eq=False)
class UnadjustedCohort:
    """A cohort with its features on the input's scale.

    Attributes
    ----------
    cohort : EvaluationCohort
    matrices : sequence of FeatureMatrix
        One for each cohort that `cohort` pools.
    design : ndarray of shape (sample_count, column_count)
        Each pooled cohort's own intercept, covariates and principal components.
    """

    cohort: EvaluationCohort
    matrices: Sequence[FeatureMatrix]
    design: np.ndarray

    @classmethod
    def create(
        cls, cohort: EvaluationCohort, members: Sequence[RawCohort], config: AdjustmentConfig
    ) -> UnadjustedCohort:
        designs = [
            build_design(raw.data, config, raw.source, None, raw.main_feature_count)
            for raw in members
        ]
        blocks = [np.column_stack([np.ones(len(design)), design]) for design in designs]
        return cls(cohort, [raw.data.features for raw in members], block_diag(*blocks))

    def read_values(self, rows: slice) -> np.ndarray:
        """Return the features at `rows`, with pooled cohorts on the scale of the first."""
        parts = [matrix.read(rows) for matrix in self.matrices]
        if len(parts) == 1:
            return parts[0]
        centered = [center_features(part, part.shape[1])[0] for part in parts]
        scales = np.array([values.std(axis=1, keepdims=True) for values in centered])
        factors = scales[0] / np.where(scales > 0, scales, np.inf)
        return np.hstack(
            [
                np.where(np.isnan(part), np.nan, values * factor)
                for part, values, factor in zip(parts, centered, factors, strict=True)
            ]
        )

    def read_ranks(self, rows: slice) -> np.ndarray:
        """Return the features at `rows` as ranks on the unit interval, within each cohort."""
        parts = []
        for matrix in self.matrices:
            values = matrix.read(rows)
            is_missing = np.isnan(values)
            ranks = rankdata(np.where(is_missing, np.inf, values), axis=1)
            ranks /= 1 + (~is_missing).sum(axis=1, keepdims=True)
            parts.append(np.where(is_missing, np.nan, ranks))
        return np.hstack(parts)

    def _test_features(
        self, cohort: EvaluationCohort, terms: np.ndarray, read: Callable[[slice], np.ndarray]
    ) -> FeatureTests:
        """Test the labeled samples of `cohort`, given `design` and their further `terms`."""
        outcome = align_outcome(cohort.outcome, cohort.member_codes)
        covariates = np.hstack([self.design[cohort.is_labeled], terms])
        model = LinearModel(
            outcome.compute_targets(),
            covariates,
            cohort.sample_groups,
            outcome.compute_target_variances(),
        )
        blocks = [
            model.test_features(read(rows)[:, cohort.is_labeled])
            for rows in iter_blocks(self.matrices[0].feature_count, len(self.design))
        ]
        return FeatureTests._make(map(np.concatenate, zip(*blocks, strict=True)))

    def _compute_controlled_p_values(self, batch_columns: Sequence[str]) -> np.ndarray:
        estimates = {
            member.name: reestimate_covariates(matrix, member)
            for member, matrix in zip(self.cohort.members, self.matrices, strict=True)
        }
        cohort = (condition_on_batches(self.cohort, batch_columns) or self.cohort).map_members(
            lambda member: replace(
                member, covariates=member.covariates.join(estimates[member.name])
            )
        )
        if not cohort.is_evaluable:
            return np.full(self.matrices[0].feature_count, np.nan)
        terms = block_diag(
            *(
                member.balancing.terms
                if member.is_evaluable
                else np.empty((len(member.outcome), 0))
                for member in cohort.members
            )
        )
        return self._test_features(cohort, terms, self.read_ranks).p_values

    def test_features(self, batch_columns: Sequence[str]) -> CohortTests:
        no_terms = np.empty((len(self.cohort.outcome), 0))
        return CohortTests(
            self._test_features(self.cohort, no_terms, self.read_values),
            self._compute_controlled_p_values(batch_columns),
        )


class CohortTests(NamedTuple):
    adjusted: FeatureTests
    controlled_p_values: np.ndarray

    def find_significant(self, is_tested: np.ndarray) -> np.ndarray:
        """Return which of the mask `is_tested` pass both tests, at the FDR among themselves."""
        p_values = np.maximum(self.adjusted.p_values, self.controlled_p_values)
        return compute_fdr(np.where(is_tested, p_values, np.nan)) <= SIGNIFICANCE_LEVEL

    def summarize(self, cohort: EvaluationCohort) -> dict[str, object]:
        """Return the cohort's row of inflation.tsv, without its counts of findings."""
        return {
            "cohort": cohort.name,
            "n": len(cohort.outcome),
            "features": np.isfinite(self.adjusted.p_values).sum(),
            "inflation": compute_inflation(self.adjusted.p_values),
            "controlled_inflation": compute_inflation(self.controlled_p_values),
        }


def _select_columns(tests: FeatureTests, output_indices: np.ndarray) -> dict[str, np.ndarray]:
    rows = np.arange(len(output_indices))
    return {
        "effect": tests.effects[rows, output_indices],
        "standard_error": tests.standard_errors[rows, output_indices],
        "p_value": tests.p_values.clip(MIN_P_VALUE),
    }


def build_association_tables(
    cohorts: Sequence[UnadjustedCohort], features: pd.DataFrame, batch_columns: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """Return the tables "associations" and "inflation".

    Parameters
    ----------
    cohorts : sequence of UnadjustedCohort
        The training cohort, followed by any test cohorts.
    features : DataFrame
        A row for each feature, whose columns start "associations".
    batch_columns : sequence of str
    """
    training, *test_cohorts = cohorts
    discovery = training.test_features(batch_columns)
    z_scores = discovery.adjusted.effects / discovery.adjusted.standard_errors
    output_indices = np.nan_to_num(np.abs(z_scores)).argmax(axis=1)
    columns = {}
    if z_scores.shape[1] > 1:
        columns["class"] = np.take(training.cohort.outcome.output_names, output_indices)
    columns |= _select_columns(discovery.adjusted, output_indices)
    columns["fdr"] = compute_fdr(columns["p_value"])
    columns["log10_p"] = -np.log10(columns["p_value"])
    columns["controlled_p_value"] = discovery.controlled_p_values
    everything = np.ones(len(features), bool)
    is_significant = columns["significant"] = discovery.find_significant(everything)
    rows = [discovery.summarize(training.cohort) | {"significant_count": is_significant.sum()}]
    for data in test_cohorts:
        if not data.cohort.is_evaluable:
            continue
        replication = data.test_features(batch_columns)
        estimates = _select_columns(replication.adjusted, output_indices)
        has_same_sign = estimates["effect"] * columns["effect"] > 0
        estimates["replicated"] = replication.find_significant(is_significant) & has_same_sign
        columns |= {f"{name}_{data.cohort.name}": values for name, values in estimates.items()}
        counts = {
            "significant_count": replication.find_significant(everything).sum(),
            "replicated_count": estimates["replicated"].sum(),
        }
        rows.append(replication.summarize(data.cohort) | counts)
    inflation = pd.DataFrame(rows)
    return {
        "associations": features.assign(**columns),
        "inflation": inflation.assign(replicated_count=inflation.get("replicated_count", np.nan)),
    }
