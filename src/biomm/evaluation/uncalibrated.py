"""Withhold the results that need calibrated predictions from a score that only ranks samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from biomm.methods.results import MethodResults

# The metrics that change if the linear predictor is shifted or rescaled.
CALIBRATED_METRIC = r"accuracy|brier|calibration|error|log_loss|^mae|observed_expected|r2|^rmse"
CALIBRATED_TABLES = ("calibration", "classes", "confusion", "decision_curve", "thresholds")


def mask_uncalibrated(
    tables: Mapping[str, pd.DataFrame], results: MethodResults
) -> dict[str, pd.DataFrame]:
    """Return `tables` without those values of the predictors that are not calibrated."""
    predictors = [predictor for predictor, result in results.items() if not result.is_calibrated]

    def find_rows(table: pd.DataFrame, *keys: str) -> np.ndarray:
        return pd.MultiIndex.from_frame(table[list(keys)]).isin(predictors)

    masked = dict(tables)
    for name, table in tables.items():
        if not predictors or not {"method", "learner"} <= set(table.columns):
            continue
        is_uncalibrated = find_rows(table, "method", "learner")
        if name in CALIBRATED_TABLES:
            masked[name] = table[~is_uncalibrated]
        elif name == "comparisons":
            is_uncalibrated |= find_rows(table, "against", "against_learner")
            needs_calibration = table["measure"].astype(str).str.contains(CALIBRATED_METRIC)
            masked[name] = table[~(is_uncalibrated & needs_calibration)]
        elif name == "metrics":
            columns = table.filter(regex=CALIBRATED_METRIC).items()
            masked[name] = table.assign(
                **{str(column): values.mask(is_uncalibrated) for column, values in columns}
            )
    return masked
