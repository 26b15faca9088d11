"""Sums over the risk sets of right-censored times.

`labels` has the shape (sample_count, 2): the follow-up time, and 1 for an event or 0 if censored.
A sample that is censored at the time of an event is at risk of it.
"""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np


class RiskSets(NamedTuple):
    """Samples sorted by stratum and time, with events before the censored samples of their time.

    The other arrays of samples are sorted by `order`, as are the arguments of the methods.
    """

    order: np.ndarray
    times: np.ndarray
    is_event: np.ndarray
    stratum_starts: np.ndarray  # for each sample, the index at which its stratum starts
    stratum_stops: np.ndarray
    tie_starts: np.ndarray  # the same for the samples with its stratum, time and event
    tie_stops: np.ndarray
    stratum_slices: list[slice]  # one for each stratum
    tie_edges: np.ndarray  # the distinct `tie_starts`, followed by the sample count

    @classmethod
    def create(cls, labels: np.ndarray, strata: np.ndarray | None = None) -> RiskSets:
        if strata is None:
            strata = np.zeros(len(labels), np.int64)
        order = np.lexsort((-labels[:, 1], labels[:, 0], strata))
        times, events = labels[order].T
        starts_stratum = np.diff(strata[order], prepend=np.nan) != 0
        starts_tie = starts_stratum | np.diff(labels[order], axis=0, prepend=np.nan).any(axis=1)
        stratum_edges = np.flatnonzero(np.append(starts_stratum, True))
        tie_edges = np.flatnonzero(np.append(starts_tie, True))
        return cls(
            order,
            times,
            events == 1,
            *_expand_runs(stratum_edges),
            *_expand_runs(tie_edges),
            list(starmap(slice, pairwise(stratum_edges))),
            tie_edges,
        )

    def unsort(self, values: np.ndarray) -> np.ndarray:
        """Return `values` in the samples' original order."""
        unsorted = np.empty_like(values)
        unsorted[self.order] = values
        return unsorted

    def _accumulate(self, values: np.ndarray, step: int) -> np.ndarray:
        # One sum for each stratum: differences of a global sum would lose the small ones.
        sums = np.empty_like(values)
        for stratum in self.stratum_slices:
            values[stratum][::step].cumsum(axis=0, out=sums[stratum][::step])
        return sums

    def sum_at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each event, sum `values` over the samples at risk, including its ties."""
        return self._accumulate(values, -1)[self.tie_starts]

    def sum_until(self, values: np.ndarray) -> np.ndarray:
        """For each sample, sum `values` over its stratum up to and including its ties."""
        return self._accumulate(values, 1)[self.tie_stops - 1]

    def sum_ties(self, values: np.ndarray) -> np.ndarray:
        """For each sample, sum `values` over its ties, including itself."""
        if len(self.tie_edges) > len(values):  # no ties
            return values
        sums = np.add.reduceat(values, self.tie_edges[:-1], axis=0)
        return sums.repeat(np.diff(self.tie_edges), axis=0)


def _expand_runs(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and stop index of each element's run."""
    lengths = np.diff(edges)
    return edges[:-1].repeat(lengths), edges[1:].repeat(lengths)


def censor_labels(labels: np.ndarray, horizon: float) -> np.ndarray:
    """Return `labels` with follow-up ending at `horizon`."""
    times, events = labels.T
    return np.column_stack([times.clip(max=horizon), events * (times <= horizon)])
