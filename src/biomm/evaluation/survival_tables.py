"""What is observed by the horizon, and the detail tables of a time-to-event outcome."""

import numpy as np
import pandas as pd

from biomm.evaluation.base import Estimate
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.cox import compute_martingale_residuals
from biomm.stats.decision import Status
from biomm.stats.kaplan_meier import compute_horizon_weights, fit_kaplan_meier
from biomm.stats.variance import Sampling

RISK_GROUPS = ("low", "medium", "high")
MAX_BIN_COUNT = 10
MIN_BIN_COUNT = 2
BIN_EVENT_COUNT = 15  # by the horizon, on average


def compute_status(outcome: SurvivalOutcome) -> Status:
    return Status(*compute_horizon_weights(outcome.labels, outcome.horizon))


def _estimate_inflation(labels: np.ndarray, groups: np.ndarray | None) -> float:
    """Return the factor by which related samples widen a Kaplan-Meier interval."""
    return Sampling(groups).estimate_uncertainty(compute_martingale_residuals(labels)).inflation


def _select_groups(groups: np.ndarray | None, mask: np.ndarray) -> np.ndarray | None:
    return None if groups is None else groups[mask]


def estimate_observed_risk(outcome: SurvivalOutcome, groups: np.ndarray | None) -> Estimate:
    """Return the Kaplan-Meier risk by the horizon, or NaN if censoring ends the curve earlier."""
    curve = fit_kaplan_meier(outcome.labels)
    index = curve.find_index(outcome.horizon)
    if curve.times[-1] < outcome.horizon and curve.survival[-1] > 0:
        return Estimate(np.nan, np.nan, np.nan)
    low, high = curve.compute_interval(_estimate_inflation(outcome.labels, groups))
    return Estimate(1 - curve.survival[index], 1 - high[index], 1 - low[index])


def _assign_bins(risks: np.ndarray, reference_risks: np.ndarray, bin_count: int) -> np.ndarray:
    """Cut at quantiles of `reference_risks`. A risk that ties several cuts takes the middle bin."""
    cuts = np.quantile(reference_risks, np.arange(1, bin_count) / bin_count)
    return (cuts.searchsorted(risks, "left") + cuts.searchsorted(risks, "right")) // 2


def build_kaplan_meier_table(
    risks: np.ndarray,
    outcome: SurvivalOutcome,
    groups: np.ndarray | None,
    training_risks: np.ndarray | None,
) -> pd.DataFrame:
    """Return the curve of each risk group. No outcome of these samples affects the cuts."""
    bins = _assign_bins(
        risks, risks if training_risks is None else training_risks, len(RISK_GROUPS)
    )
    tables = []
    for index in np.unique(bins):
        is_member = bins == index
        labels = outcome.labels[is_member]
        curve = fit_kaplan_meier(labels)
        inflation = _estimate_inflation(labels, _select_groups(groups, is_member))
        low, high = curve.compute_interval(inflation)
        columns = {
            "risk_group": RISK_GROUPS[index],
            "cut_by": "cohort" if training_risks is None else "training",
            "time": curve.times,
            "at_risk": curve.at_risk_counts,
            "events": curve.event_counts,
            "censored": curve.censored_counts,
            "survival": curve.survival,
            "survival_low": low,
            "survival_high": high,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def build_calibration_table(
    risks: np.ndarray, outcome: SurvivalOutcome, groups: np.ndarray | None
) -> pd.DataFrame:
    """Return the predicted and the observed risk by the horizon, in quantile bins of `risks`."""
    is_case = compute_status(outcome).case_weight > 0
    bin_count = int(np.clip(is_case.sum() // BIN_EVENT_COUNT, MIN_BIN_COUNT, MAX_BIN_COUNT))
    bins = _assign_bins(risks, risks, bin_count)
    rows = []
    for bin_number, index in enumerate(np.unique(bins), 1):
        is_member = bins == index
        observed = estimate_observed_risk(
            outcome.select_samples(is_member), _select_groups(groups, is_member)
        )
        rows.append(
            {
                "horizon": outcome.horizon,
                "bin": bin_number,
                "n": is_member.sum(),
                "events": is_case[is_member].sum(),
                "predicted": risks[is_member].mean(),
                "observed": observed.value,
                "observed_low": observed.low,
                "observed_high": observed.high,
            }
        )
    return pd.DataFrame(rows)
