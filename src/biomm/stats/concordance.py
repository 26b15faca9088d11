"""The concordance index of right-censored times, and its influence function, in O(n log n).

A pair is an event and a sample of its stratum that outlasts it. It is concordant if the event has
the higher score, and half so if the scores tie. The result is an `AucInfluence`, because the index
is the AUC of those pairs, and has its intervals and tests.
"""

from typing import NamedTuple

import numpy as np

from biomm.stats.auc import AucInfluence
from biomm.stats.kaplan_meier import compute_uncensored_probabilities
from biomm.stats.risk_sets import RiskSets


def _sum_ranges(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    cumulative = np.append(0, values.cumsum())
    return cumulative[stops] - cumulative[starts]


def _sum_lower_ranks(
    ranks: np.ndarray, weights: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """For each element, sum the `weights` in its range that have a lower rank. A tie counts half.

    This descends a wavelet matrix. Each level partitions the elements stably by one bit of their
    rank, and narrows each range to the elements that agree with its own rank so far.
    """
    sums = np.zeros(len(ranks))
    level_ranks = ranks
    bounds = np.array([starts, stops])
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_zero = (level_ranks >> bit) & 1 == 0
        has_bit = (ranks >> bit) & 1 == 1
        sums += has_bit * _sum_ranges(weights * is_zero, *bounds)
        zero_counts = np.append(0, is_zero.cumsum())
        zero_bounds = zero_counts[bounds]
        bounds = np.where(has_bit, zero_counts[-1] + bounds - zero_bounds, zero_bounds)
        order = np.argsort(~is_zero, kind="stable")
        level_ranks, weights = level_ranks[order], weights[order]
    return sums + _sum_ranges(weights, *bounds) / 2


class Pairs(NamedTuple):
    """The pairs of some samples, each with the weight `event_weights[i] * control_weights[j]`.

    The arrays are in the order of `risk_sets`.
    """

    risk_sets: RiskSets
    event_weights: np.ndarray  # 0 for a censored sample
    control_weights: np.ndarray
    event_totals: np.ndarray  # the weight of the pairs in which each sample is the event
    control_totals: np.ndarray

    @classmethod
    def create(
        cls,
        labels: np.ndarray,
        event_weight: np.ndarray | None = None,
        control_weight: np.ndarray | None = None,
        strata: np.ndarray | None = None,
    ) -> Pairs:
        """Without weights, these are the pairs of Harrell's C."""
        risk_sets = RiskSets.create(labels, strata)
        order = risk_sets.order
        events = risk_sets.is_event * (1.0 if event_weight is None else event_weight[order])
        controls = np.ones(len(labels)) if control_weight is None else control_weight[order]
        return cls(risk_sets, events, controls, *_sum_pairs(risk_sets, events, controls))

    @property
    def total_weight(self) -> float:
        return float(self.event_totals.sum())

    def _sum_concordant(self, ranks: np.ndarray) -> np.ndarray:
        ranges = self.risk_sets.tie_stops, self.risk_sets.stratum_stops
        return self.event_weights * _sum_lower_ranks(ranks, self.control_weights, *ranges)

    def _rank_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.unique(scores[self.risk_sets.order], return_inverse=True)[1]

    def compute_concordance(self, scores: np.ndarray) -> float:
        """Return the index, or NaN if there is no pair."""
        if not self.total_weight:
            return np.nan
        return float(self._sum_concordant(self._rank_scores(scores)).sum() / self.total_weight)

    def compute_influence(self, scores: np.ndarray) -> AucInfluence:
        """Return the index and its infinitesimal jackknife, with the weights held fixed."""
        risk_sets = self.risk_sets
        ranks = self._rank_scores(scores)
        as_event = self._sum_concordant(ranks)
        as_control = self.control_weights * _sum_lower_ranks(
            ranks.max() - ranks, self.event_weights, risk_sets.stratum_starts, risk_sets.tie_starts
        )
        total = self.total_weight
        concordance = float(np.clip(as_event.sum() / total, 0, 1))
        influence = as_event + as_control - concordance * (self.event_totals + self.control_totals)
        squares = np.add(*_sum_pairs(risk_sets, self.event_weights**2, self.control_weights**2))
        net_totals = self.event_totals - self.control_totals
        # Scaled so that shares @ shares / 12 is the exact variance under exchangeable scores.
        shares = np.sqrt(net_totals**2 + squares.clip(0) / 2) / total
        if risk_sets.stratum_starts.any():
            # The influences count each pair's own variance 4 times, which matters in small strata.
            influence *= np.sqrt(
                shares @ shares / (shares @ shares + 1.5 * squares.sum() / total**2)
            )
        return AucInfluence(
            concordance,
            risk_sets.unsort(influence / total),
            risk_sets.unsort(shares),
            risk_sets.unsort(net_totals > 0),
            float(np.sqrt(shares @ shares / 12)),
        )


def _sum_pairs(
    risk_sets: RiskSets, event_weights: np.ndarray, control_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of each sample's pairs as the event, and as the control."""
    later = _sum_ranges(control_weights, risk_sets.tie_stops, risk_sets.stratum_stops)
    earlier = _sum_ranges(event_weights, risk_sets.stratum_starts, risk_sets.tie_starts)
    return event_weights * later, control_weights * earlier


def create_uno_pairs(labels: np.ndarray, horizon: float) -> Pairs:
    """Weight the pairs whose event is by `horizon` so that censoring cancels (Uno et al. 2011)."""
    times = labels[:, 0]
    weights = (times <= horizon) / compute_uncensored_probabilities(labels, times) ** 2
    return Pairs.create(labels, weights)
