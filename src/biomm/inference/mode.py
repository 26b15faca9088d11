"""Select how new samples are adjusted. No outcome is read."""

from typing import Literal

import pandas as pd

from biomm.inference.alignment import AlignedMatrix, find_off_scale_samples
from biomm.inference.bundle import ModelBundle
from biomm.preprocessing.adjustment import SAMPLES_PER_TERM
from biomm.preprocessing.covariates import find_new_levels
from biomm.utils.errors import InputError

type AdjustmentMode = Literal["frozen", "cohort"]

ADJUSTMENT_OPTIONS = ("auto", "frozen", "cohort")
MIN_COHORT_SIZE = 30


def select_adjustment_mode(
    bundle: ModelBundle, matrix: AlignedMatrix, covariates: pd.DataFrame, option: str
) -> AdjustmentMode:
    """Resolve `option`. Too few samples cannot be adjusted by themselves."""
    term_count = len(bundle.adjustment.design_means) + 1
    required_count = max(MIN_COHORT_SIZE, SAMPLES_PER_TERM * term_count)
    if option == "cohort":
        if matrix.sample_count < required_count:
            raise InputError(
                f"{matrix.cohort.source} cannot be adjusted by itself: it has "
                f"{matrix.sample_count} samples, and needs {required_count}. Use --adjust frozen."
            )
        return "cohort"
    if option == "frozen" or matrix.sample_count < required_count:
        return "frozen"
    if bundle.adjustment.offsets.any():
        return "frozen"  # the model reads unadjusted features
    if bundle.level_reference is not None:
        return "cohort"
    # A model without a level reference keeps the cohort's level whole, or not at all.
    has_new_levels = find_new_levels(covariates, bundle.metadata.covariate_levels)
    return "cohort" if has_new_levels or len(find_off_scale_samples(bundle, matrix)) else "frozen"
