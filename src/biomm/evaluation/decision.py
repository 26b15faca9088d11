"""The decision curve, and the accuracy at thresholds that were fixed in training."""

import numpy as np
import pandas as pd

from biomm.evaluation.base import Estimate, flatten_estimates
from biomm.stats.decision import (
    RISK_THRESHOLDS,
    Status,
    compute_net_benefit,
    estimate_proportion,
    select_thresholds,
)
from biomm.stats.variance import Sampling


def _compute_accuracy(
    is_positive: np.ndarray, status: Status, sampling: Sampling
) -> dict[str, float]:
    cases, controls = status
    weights = cases + controls
    proportions = {
        "sensitivity": (is_positive, cases),
        "specificity": (~is_positive, controls),
        "ppv": (cases > 0, weights * is_positive),
        "npv": (controls > 0, weights * ~is_positive),
    }
    estimates = {
        name: Estimate(*estimate_proportion(*arguments, sampling))
        for name, arguments in proportions.items()
    }
    return flatten_estimates(estimates) | {"positive_fraction": is_positive.mean()}


def build_decision_tables(
    risks: np.ndarray,
    status: Status,
    sampling: Sampling,
    training: tuple[np.ndarray, Status] | None,
) -> dict[str, pd.DataFrame]:
    """Return "decision_curve", and "thresholds" if `training` has out-of-fold risks and status."""
    curve = {
        "threshold": RISK_THRESHOLDS,
        "net_benefit": compute_net_benefit(risks, status, RISK_THRESHOLDS),
        "treat_all": compute_net_benefit(np.ones(len(risks)), status, RISK_THRESHOLDS),
    }
    tables = {"decision_curve": pd.DataFrame(curve)}
    if training is not None and (thresholds := select_thresholds(*training)):
        tables["thresholds"] = pd.DataFrame(
            {"rule": rule, "threshold": value, **_compute_accuracy(risks > value, status, sampling)}
            for rule, value in thresholds.items()
        )
    return tables
