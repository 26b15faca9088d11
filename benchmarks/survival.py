"""The error rates of the tests of a time-to-event outcome, on real matrices.

    python -m benchmarks.survival [--replicates 150] [--effect 0.3]

The covariates are a matrix's first two principal components. Times are drawn from them, and from
the third if `--effect` is set. The score is a kernel ridge regression on the unadjusted features,
so it learns the covariates' effect, which the tests must not credit to it.
"""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.real_cohorts import read_real_cohort
from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.cox import fit_cox
from biomm.stats.resampling import assign_stratified_folds
from biomm.stats.variance import TAIL_PROBABILITY
from biomm.utils.rng import create_rng

COHORTS = ("glioblastoma_survival/tcga", "ovarian_survival/gse9891")
DESIGNS = (
    "independent",
    "linear",
    "nonlinear",
    "nonproportional",
    "censoring",
    "rare_events",
    "batches",
    "twice",
    "cross_validation",
)
FOLD_COUNT = 5
BATCH_SIZE = 12
PERMUTATION_COUNT = 39


class Matrix(NamedTuple):
    kernel: np.ndarray
    components: np.ndarray  # (sample_count, 4), as normal scores


def load_matrix(name: str) -> Matrix:
    values = stats.zscore(read_real_cohort(f"benchmark/{name}")[0].dropna().to_numpy(float).T)
    ranks = stats.rankdata(PCA(4, random_state=0).fit_transform(values), axis=0)
    return Matrix(rbf_kernel(values), stats.norm.ppf(ranks / (len(ranks) + 1)))


def draw_labels(
    design: str, matrix: Matrix, batches: np.ndarray, effect: float, rng: np.random.Generator
) -> np.ndarray:
    first, second, third, _ = matrix.components.T
    log_hazards = effect * third + {
        "independent": 0,
        "nonlinear": 0.5 * (first**2 - 1) + (second > 0.5) + 0.5 * first * second,
        "batches": rng.normal(size=batches.max() + 1)[batches],
    }.get(design, 0.8 * first + 0.4 * second)
    times = rng.exponential(size=len(first)) / np.exp(log_hazards)
    if design == "nonproportional":  # the hazards of high and low values cross
        times **= np.exp(0.7 * first)
    log_censoring = {"censoring": first - 0.5 * second**2, "rare_events": 2}.get(design, -0.5)
    censoring_times = rng.exponential(size=len(first)) / np.exp(log_censoring)
    return np.column_stack([np.minimum(times, censoring_times), times <= censoring_times])


def predict_risks(kernel: np.ndarray, outcome: SurvivalOutcome, mask: np.ndarray) -> np.ndarray:
    """Train on the samples of `mask`, and return every sample's risk."""
    targets = outcome.select_samples(mask).compute_targets()
    duals = np.linalg.solve(kernel[mask][:, mask] + np.eye(mask.sum()), targets)
    return outcome.apply_inverse_link(kernel[:, mask] @ duals - 0.5)


def run_replicate(design: str, matrix: Matrix, effect: float, seed: int) -> dict[str, float]:
    rng = create_rng(seed, "survival", design)
    sample_count = len(matrix.kernel)
    batches = stats.rankdata(matrix.components[:, 3], "ordinal").astype(int) // BATCH_SIZE
    outcome = SurvivalOutcome(draw_labels(design, matrix, batches, effect, rng))
    if design == "cross_validation":
        folds = assign_stratified_folds(outcome.compute_strata(), FOLD_COUNT, rng)
        fits = [predict_risks(matrix.kernel, outcome, folds != fold) for fold in range(FOLD_COUNT)]
        indices = np.arange(sample_count)
        risks = np.array(fits)[folds, indices]
    else:
        is_training = rng.permutation(sample_count) < sample_count // 2
        indices = np.repeat(np.flatnonzero(~is_training), 2 if design == "twice" else 1)
        risks = predict_risks(matrix.kernel, outcome, is_training)[indices]
    covariates = pd.DataFrame(matrix.components[indices, :2], columns=["first", "second"])
    samples = pd.DataFrame({"batch": batches[indices]}, dtype="string")
    labels = outcome.labels[indices]
    cohort = EvaluationCohort.create(design, samples, covariates, labels, outcome, indices)
    cohort = replace(cohort, is_cross_validated=design == "cross_validation")
    permutation_p_value = np.nan
    if design == "batches":
        cohort = condition_on_batches(cohort, ["batch"])
    elif not cohort.is_cross_validated:
        (permutation_p_value,) = cohort.evaluator.compute_permutation_p_values(
            risks[None], cohort, PERMUTATION_COUNT, rng
        )
    test = cohort.evaluator.test_adjusted_metric(cohort.select_labeled(risks), cohort)
    cox = fit_cox(np.column_stack([covariates, stats.zscore(outcome.apply_link(risks))]), labels)
    return {
        "c_index": outcome.with_labels(labels).compute_discrimination(risks, np.ones(len(risks))),
        "balanced_c_index": test.estimate.value,
        "analytic": test.p_value,
        "permutation": permutation_p_value,
        "linear_cox": stats.norm.sf(cox.coefficients[-1] / np.sqrt(cox.covariance[-1, -1])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=150)
    parser.add_argument("--effect", type=float, default=0, help="log hazard ratio per SD")
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
    arguments = parser.parse_args()
    matrices = list(map(load_matrix, COHORTS))
    levels = {
        "analytic": TAIL_PROBABILITY,
        "permutation": SIGNIFICANCE_LEVEL,
        "linear_cox": TAIL_PROBABILITY,
    }
    print(f"The mean C-indices, and the rates of rejection at the levels {levels}")
    for design in arguments.designs:
        table = pd.DataFrame(
            run_replicate(design, matrices[seed % len(matrices)], arguments.effect, seed)
            for seed in range(arguments.replicates)
        )
        for column, level in levels.items():
            table[column] = (table[column] <= level).where(table[column].notna())
        means = table.astype(float).mean()
        print(design, *(f"{name}={value:.3f}" for name, value in means.items()), flush=True)


if __name__ == "__main__":
    main()
