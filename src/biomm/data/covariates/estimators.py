"""Estimate smoking, blood cell proportions and age from methylation.

Each estimator takes betas as probes x samples, and a reference table indexed by probe.
"""

import numpy as np
import pandas as pd
lazy from scipy.optimize import nnls

from biomm.utils.errors import InputError, format_examples

MIN_PROBE_FRACTION = 0.8  # in the median sample
MIN_SAMPLE_PROBE_FRACTION = 0.5  # in every sample
MIN_BETA = -0.2  # some normalizations slightly exceed the range from 0 to 1
MAX_BETA = 1.2
INTERCEPT = "(Intercept)"


def _select_probes(betas: pd.DataFrame, probes: pd.Index, description: str) -> pd.DataFrame:
    """Return the betas at `probes`, with NaN for absent ones, after checking coverage and range."""
    selected = betas.reindex(probes)
    probe_counts = selected.notna().sum()
    if probe_counts.median() < MIN_PROBE_FRACTION * len(
        probes
    ) or probe_counts.min() < MIN_SAMPLE_PROBE_FRACTION * len(probes):
        sample = probe_counts.idxmin()
        absent = probes[selected[sample].isna()]
        raise InputError(
            f"{description} needs {MIN_PROBE_FRACTION:.0%} of its {len(probes)} probes, and sample "
            f"{sample!r} has {probe_counts.min()}. It lacks {format_examples(absent, 3)}."
        )
    minimum = np.nanmin(selected)
    maximum = np.nanmax(selected)
    if minimum < MIN_BETA or maximum > MAX_BETA:
        scale = (
            "centered values, or M-values" if minimum < MIN_BETA else "intensities or percentages"
        )
        raise InputError(
            f"{description} needs betas from 0 to 1. The values range from {minimum:.3g} to "
            f"{maximum:.3g}, which suggests {scale}."
        )
    return selected


def estimate_smoking(betas: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Compute the score of Elliott et al. (2014). A missing probe counts as a never-smoker's."""
    selected = _select_probes(betas, reference.index, "The smoking score")
    differences = selected.sub(reference["never"], axis=0)
    return differences.mul(reference["weight"], axis=0).sum().to_frame("estimated_smoking")


def estimate_cell_proportions(betas: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Fit non-negative least squares (Houseman et al. 2012), without forcing a sum of 1."""
    samples = _select_probes(betas, reference.index, "The cell estimate").to_numpy().T
    profiles = reference.to_numpy()
    proportions = [nnls(profiles[~np.isnan(row)], row[~np.isnan(row)])[0] for row in samples]
    return pd.DataFrame(proportions, betas.columns, reference.columns).add_prefix("estimated_")


def invert_age_transform(predictor: np.ndarray) -> np.ndarray:
    """Return years. Horvath's scale is logarithmic up to 20 years, and linear above."""
    return np.where(predictor >= 0, 21 * predictor + 20, 21 * np.exp(np.minimum(predictor, 0)) - 1)


def estimate_age(betas: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Apply Horvath's (2013) clock. A missing probe is imputed with its reference median."""
    probes = reference.drop(index=INTERCEPT)
    selected = _select_probes(betas, probes.index, "Horvath's clock")
    imputed = selected.mask(selected.isna(), probes["median"], axis=0)
    predictor = reference["weight"][INTERCEPT] + probes["weight"] @ imputed
    return pd.DataFrame({"clock_age": invert_age_transform(predictor.to_numpy())}, predictor.index)


# Keyed by the name of the reference's source.
ESTIMATORS = {
    "smoking": estimate_smoking,
    "cells": estimate_cell_proportions,
    "clock": estimate_age,
}
