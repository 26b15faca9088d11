"""Control for covariates in right-censored times, through flexible Cox models of them."""

from typing import NamedTuple

import numpy as np

from biomm.stats.balancing import (
    LINEAR_TERM_SCALE,
    MAX_SELECTION_ROUNDS,
    MIN_EFFECTIVE_CLASS_SIZE,
    compute_effective_sample_size,
    expand_splines,
)
from biomm.stats.concordance import Pairs
from biomm.stats.cox import CoxFit, compute_log_baseline_hazard, fit_cox
from biomm.stats.permutation import MIXING_ROUNDS
from biomm.stats.risk_sets import RiskSets
from biomm.stats.terms import build_candidate_terms, select_terms

SPLINE_PENALTY = 1.0  # as in the propensity model of `stats.balancing`
MIN_EXPECTED_EVENTS = 1e-6
MAX_LOG_HAZARD = 12  # from the median; wider weights would cancel in cumulative sums
MAX_COVARIATE_CONCORDANCE = 0.95  # above it, too few controls resemble their event
PERMUTATION_BLOCK_SIZE = 100  # bounds the memory


class HazardModel(NamedTuple):
    """A Cox model of the outcome on functions of the covariates."""

    terms: np.ndarray
    fit: CoxFit

    @property
    def variances(self) -> np.ndarray:
        """Of the martingale residuals."""
        return self.fit.expected_events.clip(MIN_EXPECTED_EVENTS)


def append_terms(terms: np.ndarray, added: np.ndarray) -> np.ndarray:
    """Append the nonconstant columns `added`, scaled so that the ridge barely shrinks them."""
    return np.hstack([terms, added / added.std(axis=0) * LINEAR_TERM_SCALE])


def _fit_terms(
    terms: np.ndarray,
    labels: np.ndarray,
    strata: np.ndarray | None,
    time_weight: np.ndarray | None = None,
) -> CoxFit:
    if strata is not None:  # the strata's own indicators have no effect, and may be hundreds
        _, first_indices, codes = np.unique(strata, return_index=True, return_inverse=True)
        terms = terms[:, (terms != terms[first_indices[codes]]).any(axis=0)]
    return fit_cox(terms, labels, strata=strata, penalty=SPLINE_PENALTY, time_weight=time_weight)


def fit_hazard_model(
    design: np.ndarray,
    labels: np.ndarray,
    strata: np.ndarray | None = None,
    terms: np.ndarray | None = None,
) -> HazardModel:
    """Fit `terms`, by default splines of `design`, and the steps and interactions they lack."""
    if terms is None:
        terms = expand_splines(design)
    model = HazardModel(terms, _fit_terms(terms, labels, strata))
    candidates = build_candidate_terms(design)
    for _ in range(MAX_SELECTION_ROUNDS):
        residuals = labels[:, 1] - model.fit.expected_events
        selected = select_terms(candidates, model.terms, residuals, model.variances)
        if not selected.size:
            break
        terms = append_terms(model.terms, selected)
        model = HazardModel(terms, _fit_terms(terms, labels, strata))
    return model


def _compute_relative_hazards(fit: CoxFit) -> np.ndarray:
    centered = fit.log_hazards - np.median(fit.log_hazards)
    return np.exp(centered.clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))


def create_balanced_pairs(
    terms: np.ndarray, labels: np.ndarray, strata: np.ndarray | None = None
) -> Pairs | None:
    """Weight Harrell's pairs so that events and their controls have the same mean `terms`.

    A control's weight is its hazard under a Cox model of `terms`: if a score adds nothing to them,
    the event's score is a draw from its risk set with those weights. The model weights each event
    time as the pairs do, so the means also balance if hazards are not proportional. Strata have
    the weights of Mantel and Haenszel.

    Returns None if `terms` nearly determine the order of the events.
    """
    risk_sets = RiskSets.create(labels, strata)
    stratum_sizes = risk_sets.stratum_stops - risk_sets.stratum_starts
    time_weight = risk_sets.unsort((risk_sets.stratum_stops - risk_sets.tie_starts) / stratum_sizes)
    is_event = labels[:, 1] == 1
    fit = _fit_terms(terms, labels, strata, time_weight / time_weight[is_event].mean())
    hazards = _compute_relative_hazards(fit)
    hazard_sums = risk_sets.unsort(risk_sets.sum_at_risk(hazards[risk_sets.order]))
    pairs = Pairs.create(labels, time_weight / hazard_sums, hazards, strata)
    unbalanced = Pairs.create(labels, risk_sets.unsort(1 / stratum_sizes), strata=strata)
    event_count = np.count_nonzero(unbalanced.event_totals)
    effective_count = compute_effective_sample_size(pairs.event_totals)
    has_overlap = unbalanced.compute_concordance(fit.log_hazards) <= MAX_COVARIATE_CONCORDANCE
    has_events = effective_count >= min(MIN_EFFECTIVE_CLASS_SIZE, event_count / 2)
    return pairs if has_overlap and has_events else None


class ConditionalSampler(NamedTuple):
    """Permutes (time, event) pairs given covariates, which censoring may also depend on.

    The arrays have a row for the event and a row for censoring.
    """

    indicators: np.ndarray
    baseline_hazards: np.ndarray  # cumulative, at each sample's time
    relative_hazards: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, labels: np.ndarray) -> ConditionalSampler:
        times, events = labels.T
        indicators = np.array([events, 1 - events])
        baselines = []
        hazards = []
        for indicator in indicators:
            cause_labels = np.column_stack([times, indicator])
            hazards.append(_compute_relative_hazards(_fit_terms(terms, cause_labels, None)))
            baselines.append(compute_log_baseline_hazard(np.log(hazards[-1]), cause_labels, times))
        return cls(indicators, np.exp(baselines), np.array(hazards))

    def compute_residuals(self, indices: np.ndarray) -> np.ndarray:
        """Return martingale residuals, with each sample given the outcome at its `indices`."""
        expected = self.baseline_hazards[0, indices] * self.relative_hazards[0]
        return self.indicators[0, indices] - expected

    def draw_statistics(
        self, scores: np.ndarray, permutation_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the product of each row of `scores` with each permutation's residuals."""
        counts = np.diff([*range(0, permutation_count, PERMUTATION_BLOCK_SIZE), permutation_count])
        blocks = (self.compute_residuals(self.draw_indices(count, rng)) for count in counts)
        return np.hstack([scores @ residuals.T for residuals in blocks])

    def draw_indices(self, permutation_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return permutations x samples. Random pairs swap by their odds (Berrett et al. 2020)."""
        sample_count = self.indicators.shape[1]
        pair_count = sample_count // 2
        # The log-likelihood of an outcome in a sample is the product of their columns here.
        outcome_parts = np.vstack([self.indicators, -self.baseline_hazards]).astype(np.float32)
        sample_parts = np.vstack([np.log(self.relative_hazards), self.relative_hazards])
        sample_parts = sample_parts.astype(np.float32)[..., None]
        indices = np.repeat(np.arange(sample_count)[:, None], permutation_count, axis=1)
        for _ in range(MIXING_ROUNDS):
            first, second = rng.permutation(sample_count)[: 2 * pair_count].reshape(2, pair_count)
            first_indices, second_indices = indices[first], indices[second]
            log_odds = sum(
                (part[second_indices] - part[first_indices]) * (factor[first] - factor[second])
                for part, factor in zip(outcome_parts, sample_parts, strict=True)
            )
            uniform = rng.random(first_indices.shape, np.float32)
            is_swapped = 2 * uniform - 1 < np.tanh(log_odds / 2)
            indices[first] = np.where(is_swapped, second_indices, first_indices)
            indices[second] = np.where(is_swapped, first_indices, second_indices)
        return indices.T
