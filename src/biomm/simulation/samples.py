"""Simulate sample tables: a binary label and the covariates that confound it."""

import numpy as np
import pandas as pd

CELL_PROPORTIONS = {
    "Bcell": 0.05,
    "CD4T": 0.15,
    "CD8T": 0.08,
    "Gran": 0.58,
    "Mono": 0.08,
    "NK": 0.06,
}
COVARIATES = ["smoking", "age", "sex", *CELL_PROPORTIONS]
SAMPLES_PER_SLIDE = 12
ROWS_PER_SLIDE = 6
FIRST_SLIDE_ID = 9_000_000_000
SLIDE_IDS_PER_COHORT = 10**6


def _format_sentrix_id(cohort_index: int, sample_index: int) -> str:
    slide_index, array_index = divmod(sample_index, SAMPLES_PER_SLIDE)
    column_index, row_index = divmod(array_index, ROWS_PER_SLIDE)
    slide_id = FIRST_SLIDE_ID + SLIDE_IDS_PER_COHORT * cohort_index + slide_index
    return f"{slide_id}_R{row_index + 1:02d}C{column_index + 1:02d}"


def _simulate_cell_proportions(rng: np.random.Generator, shifts: np.ndarray) -> pd.DataFrame:
    cell_types = list(CELL_PROPORTIONS)
    log_ratios = rng.normal(0, 0.3, (len(shifts), len(cell_types)))
    abundances = np.array(list(CELL_PROPORTIONS.values())) * np.exp(log_ratios)
    abundances[:, cell_types.index("Gran")] *= np.exp(0.22 * shifts)
    return pd.DataFrame(abundances / abundances.sum(axis=1, keepdims=True), columns=cell_types)


def simulate_samples(
    rng: np.random.Generator, sample_count: int, confounding: float = 0, cohort_index: int = 0
) -> pd.DataFrame:
    """Simulate the sample table of one cohort, with equally many cases and controls.

    Parameters
    ----------
    rng : numpy.random.Generator
    sample_count : int
    confounding : float, default=0
        How much cases differ in smoking, age, sex and granulocyte proportion. At 1, the
        covariates predict the label with an AUC of about 0.77.
    cohort_index : int, default=0
        Selects the range of slide IDs, so that cohorts share no sample ID.

    Returns
    -------
    pandas.DataFrame
        The columns `COVARIATES` and `label`, indexed by Sentrix ID.
    """
    labels = rng.permutation(sample_count) % 2
    shifts = confounding * (labels - 0.5)
    is_smoker = rng.random(sample_count) < 0.4 + 0.3 * shifts
    samples = _simulate_cell_proportions(rng, shifts)
    exposures = np.where(is_smoker, rng.gamma(6, 1, sample_count), 0)
    samples["smoking"] = exposures + rng.normal(0, 0.7, sample_count)
    samples["age"] = np.round(rng.normal(42 + 4 * shifts, 12).clip(18, 85))
    samples["sex"] = (rng.random(sample_count) < 0.55 + 0.1 * shifts).astype(float)
    samples["label"] = labels
    sample_ids = [_format_sentrix_id(cohort_index, index) for index in range(sample_count)]
    return samples.set_axis(sample_ids)
