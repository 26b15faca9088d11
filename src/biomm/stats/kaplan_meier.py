"""Kaplan-Meier curves, and inverse probability of censoring weights (IPCW)."""

from typing import NamedTuple

import numpy as np
lazy from scipy import special

from biomm.stats.variance import TAIL_PROBABILITY


class SurvivalCurve(NamedTuple):
    """A right-continuous step function, with an entry for time 0 and each distinct time."""

    times: np.ndarray
    at_risk_counts: np.ndarray
    event_counts: np.ndarray
    censored_counts: np.ndarray
    survival: np.ndarray
    log_variance: np.ndarray  # Greenwood's, of log(survival)

    def find_index(self, time: float) -> int:
        return int(self.times.searchsorted(time, "right")) - 1

    def compute_interval(self, inflation: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Return 95% intervals on the log(-log) scale, with standard errors times `inflation`.

        Where the curve is 1 or 0 it has no variance, so the interval is the exact binomial one.
        """
        margin = -special.ndtri(TAIL_PROBABILITY) * inflation * np.sqrt(self.log_variance)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            exponent = np.exp(-margin / np.log(self.survival))
            low, high = self.survival**exponent, self.survival ** (1 / exponent)
            # Peto's effective sample size: the number at risk, over the survival until then.
            sizes = self.at_risk_counts / np.append(1, self.survival[:-1]) / inflation**2
        bound = TAIL_PROBABILITY ** (1 / sizes)
        boundaries = [self.survival == 1, self.survival == 0]
        return np.select(boundaries, [bound, 0], low), np.select(boundaries, [1, 1 - bound], high)


def fit_kaplan_meier(labels: np.ndarray) -> SurvivalCurve:
    """`labels` has the columns time and event."""
    times = np.union1d(0, labels[:, 0])
    codes = times.searchsorted(labels[:, 0])
    counts = np.bincount(codes)
    event_counts = np.bincount(codes[labels[:, 1] == 1], minlength=len(times))
    at_risk_counts = counts[::-1].cumsum()[::-1]
    with np.errstate(divide="ignore"):
        log_variance = np.cumsum(event_counts / at_risk_counts / (at_risk_counts - event_counts))
    survival = np.cumprod(1 - event_counts / at_risk_counts)
    return SurvivalCurve(
        times, at_risk_counts, event_counts, counts - event_counts, survival, log_variance
    )


def compute_uncensored_probabilities(labels: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the Kaplan-Meier probability of not being censored before each of `times`."""
    curve = fit_kaplan_meier(labels)
    # An event precedes the censoring at its time, so it is not at risk of it.
    rates = curve.censored_counts / (curve.at_risk_counts - curve.event_counts).clip(1)
    return np.append(1, np.cumprod(1 - rates))[curve.times.searchsorted(times)]


def compute_horizon_weights(labels: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's weight as a case, with an event by `horizon`, and as a control.

    Both are 0 for a sample that is censored earlier. If follow-up reaches `horizon`, their means
    are the Kaplan-Meier risk and survival.
    """
    times, events = labels.T
    weights = 1 / compute_uncensored_probabilities(labels, times.clip(max=horizon))
    is_case = (events == 1) & (times <= horizon)
    return weights * is_case, weights * (~is_case & (times >= horizon))
