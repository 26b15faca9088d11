"""Read betas from a cohort on any methylation scale."""

from collections.abc import Sequence

import pandas as pd

from biomm.data import MAIN_LAYER
from biomm.data.cohort import Cohort
from biomm.data.layers import list_layer_features
from biomm.data.scales import (
    METHYLATION_SCALES,
    compute_moments,
    convert_methylation,
    detect_scale,
    select_evenly,
)


def read_betas(cohort: Cohort, probes: Sequence[str]) -> pd.DataFrame:
    """Return `cohort.read_frame(probes)`, with M-values or percentages converted."""
    values = cohort.read_frame(probes)
    if values.empty:
        return values
    features = select_evenly(list_layer_features(cohort, MAIN_LAYER))
    scale = detect_scale(compute_moments(cohort.read_frame(features)))
    return convert_methylation(values, scale) if scale in METHYLATION_SCALES else values
