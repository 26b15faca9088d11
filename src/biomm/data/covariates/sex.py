"""Check the recorded sex against methylation on the X chromosome."""

import numpy as np
import pandas as pd

from biomm.data.cohort import Cohort
from biomm.data.covariates.betas import read_betas
from biomm.data.covariates.estimators import MAX_BETA, MIN_BETA
from biomm.data.covariates.measured import is_sex, parse_levels
from biomm.utils.qc_log import QcLog

MIN_PROBES = 20
MAX_PROBES = 4000
MIN_SEPARATION = 6  # between the two clusters, in within-cluster standard deviations
MIN_MEDIAN_DIFFERENCE = 0.1
CLUSTERING_ITERATIONS = 10


def _infer_is_female(betas: np.ndarray) -> np.ndarray | None:
    """Cluster the samples by their fraction of intermediate betas, which X inactivation raises.

    Returns None unless there are two well-separated clusters.
    """
    intermediate_counts = ((betas > 0.25) & (betas < 0.7)).sum(axis=0)
    fractions = intermediate_counts / np.isfinite(betas).sum(axis=0).clip(1)
    is_female = fractions > (fractions.min() + fractions.max()) / 2
    for _ in range(CLUSTERING_ITERATIONS):
        if is_female.all() or not is_female.any():
            return None
        male_median = np.median(fractions[~is_female])
        female_median = np.median(fractions[is_female])
        is_female = fractions > (male_median + female_median) / 2
    standard_deviation = np.std(fractions - np.where(is_female, female_median, male_median))
    min_difference = max(MIN_SEPARATION * standard_deviation, MIN_MEDIAN_DIFFERENCE)
    return is_female if female_median - male_median > min_difference else None


def check_sex(
    cohort: Cohort, samples: pd.DataFrame, positions: pd.DataFrame, qc_log: QcLog
) -> None:
    """Flag mismatches without dropping them: they may be data entry errors or sample swaps."""
    probes = positions.index[positions["chrom"] == "X"].intersection(cohort.store.features)
    betas = read_betas(cohort, sorted(probes)[:MAX_PROBES]).to_numpy()
    column = next(filter(is_sex, samples), None)
    if column is None or len(betas) < MIN_PROBES:
        return
    if np.nanmin(betas) < MIN_BETA or np.nanmax(betas) > MAX_BETA:
        return
    is_female = _infer_is_female(betas)
    if is_female is None:
        qc_log.add("check", ["sex"], "skipped", "the X chromosome shows no two distinct clusters")
        return
    inferred = pd.Series(np.where(is_female, "female", "male"), cohort.samples)
    recorded = parse_levels(samples[column][cohort.samples]).dropna()
    # A code such as 0 or 1 stands for the inferred sex of most of its samples.
    for code in set(recorded) - {"female", "male"}:
        recorded = recorded.replace(code, inferred[recorded.index[recorded == code]].mode()[0])
    mismatches = recorded.index[recorded != inferred[recorded.index]]
    summary = f"{len(mismatches)} of {len(recorded)} differ from the X chromosome"
    qc_log.add("check", ["sex"], "done", summary)
    reason = "its recorded sex differs from its X chromosome"
    qc_log.add("sample", mismatches, "flagged", reason, code="sex_mismatch")
