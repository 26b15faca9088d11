"""The shape of the baseline cumulative hazard, in a form that reveals no sample's time."""

from typing import NamedTuple

import numpy as np

from biomm.stats.cox import compute_log_baseline_hazard
from biomm.utils.errors import InputError

MAX_GRID_SIZE = 100
MIN_INTERVAL_EVENTS = 5
MIN_AT_RISK = 5  # at the last time of the grid
SIGNIFICANT_DIGITS = 3


def round_significant(value: float, digit_count: int) -> float:
    return float(f"{value:.{digit_count}g}")


class RelativeHazard(NamedTuple):
    """H0(t) / H0(horizon) at `times`, which start at 0. It is linear between them."""

    times: np.ndarray
    ratios: np.ndarray

    def compute_survival(self, risks: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return samples x `times`, from each sample's risk of the event by the horizon."""
        times = np.asarray(times, float)
        is_valid = (times >= 0) & (times <= self.times[-1])
        if not is_valid.all():
            raise InputError(
                f"The time {times[~is_valid][0]:g} is outside the follow-up of the training "
                f"samples, which supports times from 0 to {self.times[-1]:g}."
            )
        return (1 - risks[:, None]) ** np.interp(times, self.times, self.ratios)


def _create_grid(last_time: float) -> np.ndarray:
    """Return the multiples, up to `last_time`, of 1, 2 or 5 times a power of 10."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(last_time / MAX_GRID_SIZE))
    step = steps[np.argmax(last_time / steps <= MAX_GRID_SIZE)]
    grid = np.array([round_significant(step * index, 6) for index in range(1, MAX_GRID_SIZE + 1)])
    return grid[grid <= last_time]


def _merge_intervals(grid: np.ndarray, event_times: np.ndarray) -> list[float]:
    """Keep the last of `grid`, and those that leave MIN_INTERVAL_EVENTS on both sides."""
    counts = np.sort(event_times).searchsorted(grid, "right")
    times = []
    previous_count = 0
    for time, count in zip(grid, counts, strict=True):
        if min(count - previous_count, counts[-1] - count) >= MIN_INTERVAL_EVENTS:
            times.append(time)
            previous_count = count
    return [*times, *grid[-1:]]


def estimate_relative_hazard(
    log_hazards: np.ndarray,
    labels: np.ndarray,
    horizon: float,
    sample_weight: np.ndarray | None = None,
) -> RelativeHazard:
    """Estimate the baseline under `log_hazards`, on a round grid that includes `horizon`."""
    event_times = labels[labels[:, 1] == 1, 0]
    grid = _create_grid(max(np.sort(labels[:, 0])[-MIN_AT_RISK:][0], horizon))
    earlier = _merge_intervals(np.append(grid[grid < horizon], horizon), event_times)
    later = _merge_intervals(grid[grid > horizon], event_times[event_times > horizon])
    times = np.array([*earlier, *later])
    log_baseline = compute_log_baseline_hazard(log_hazards, labels, times, sample_weight)
    ratios = np.exp(log_baseline - log_baseline[len(earlier) - 1])
    rounded = [round_significant(ratio, SIGNIFICANT_DIGITS) for ratio in ratios]
    return RelativeHazard(np.append(0, times), np.append(0, rounded))
