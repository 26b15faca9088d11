"""Cox regression on a few terms: weighted, stratified, and with Efron's treatment of ties."""

from typing import NamedTuple

import numpy as np

from biomm.stats.risk_sets import RiskSets

MAX_NEWTON_STEPS = 50
MAX_STEP_HALVINGS = 30
TOLERANCE = 1e-10  # of the gain in log-likelihood that a Newton step promises
MIN_LOG_HAZARD = -300  # relative to the largest; keeps every risk set's sum positive
RANK_TOLERANCE = 1e-11  # relative to the largest eigenvalue of the information


class Hazards(NamedTuple):
    """The partial likelihood at some log relative hazards. Arrays are in sorted order."""

    log_likelihood: float
    relative_hazards: np.ndarray
    denominators: np.ndarray  # of each event's term
    increments: np.ndarray  # of the baseline cumulative hazard, at each event
    expected_events: np.ndarray


class PartialLikelihood(NamedTuple):
    """The parts of the partial likelihood that do not depend on the coefficients."""

    risk_sets: RiskSets
    weights: np.ndarray
    events: np.ndarray  # 0 if censored, and otherwise the weight of the event's time
    event_weights: np.ndarray  # `weights * events`, averaged over tied events
    tie_fractions: np.ndarray  # Efron's: 0, 1/d, 2/d, ... along d tied events

    @classmethod
    def create(
        cls,
        labels: np.ndarray,
        sample_weight: np.ndarray | None = None,
        strata: np.ndarray | None = None,
        time_weight: np.ndarray | None = None,
    ) -> PartialLikelihood:
        """`sample_weight` is positive. `time_weight` multiplies the term of each sample's event."""
        risk_sets = RiskSets.create(labels, strata)
        order = risk_sets.order
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight[order]
        events = risk_sets.is_event * (1.0 if time_weight is None else time_weight[order])
        tie_counts = risk_sets.tie_stops - risk_sets.tie_starts
        fractions = (np.arange(len(labels)) - risk_sets.tie_starts) / tie_counts
        event_weights = risk_sets.sum_ties(weights * events) / tie_counts
        return cls(risk_sets, weights, events, event_weights, fractions)

    def _sum_risk_sets(self, values: np.ndarray) -> np.ndarray:
        """Sum the rows of `values` over each event's risk set, less a fraction of its ties."""
        tie_sums = self.risk_sets.sum_ties(values)
        return self.risk_sets.sum_at_risk(values) - (self.tie_fractions * tie_sums.T).T

    def _sum_exposures(self, increments: np.ndarray) -> np.ndarray:
        """Sum the rows of `increments` over the events of which each sample was at risk."""
        excluded = self.risk_sets.sum_ties((self.tie_fractions * increments.T).T)
        return self.risk_sets.sum_until(increments) - excluded

    def evaluate(self, log_hazards: np.ndarray) -> Hazards:
        log_hazards = (log_hazards - log_hazards.max()).clip(MIN_LOG_HAZARD)
        relative_hazards = np.exp(log_hazards)
        denominators = self._sum_risk_sets(self.weights * relative_hazards)
        increments = self.event_weights / denominators
        numerator = (self.weights * self.events) @ log_hazards
        return Hazards(
            float(numerator - self.event_weights @ np.log(denominators)),
            relative_hazards,
            denominators,
            increments,
            relative_hazards * self._sum_exposures(increments),
        )

    def _average_risk_sets(self, terms: np.ndarray, hazards: Hazards) -> np.ndarray:
        weighted = terms * (self.weights * hazards.relative_hazards)[:, None]
        return self._sum_risk_sets(weighted) / hazards.denominators[:, None]

    def differentiate(self, terms: np.ndarray, hazards: Hazards) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and the information in the coefficients of `terms`."""
        means = self._average_risk_sets(terms, hazards)
        gradient = (self.weights * (self.events - hazards.expected_events)) @ terms
        second_moments = (terms.T * (self.weights * hazards.expected_events)) @ terms
        return gradient, second_moments - (means.T * self.event_weights) @ means

    def compute_score_residuals(self, terms: np.ndarray, hazards: Hazards) -> np.ndarray:
        """Return each sample's part of the gradient."""
        means = self._average_risk_sets(terms, hazards)
        tie_counts = self.risk_sets.tie_stops - self.risk_sets.tie_starts
        observed = terms - self.risk_sets.sum_ties(means) / tie_counts[:, None]
        exposures = self._sum_exposures(means * hazards.increments[:, None])
        return self.weights[:, None] * (
            self.events[:, None] * observed
            - hazards.expected_events[:, None] * terms
            + hazards.relative_hazards[:, None] * exposures
        )


class CoxFit(NamedTuple):
    coefficients: np.ndarray
    covariance: np.ndarray  # the inverse of the penalized information
    influence: np.ndarray  # (sample_count, term_count): its cross-product is the robust covariance
    log_hazards: np.ndarray  # (sample_count,), with mean 0
    expected_events: np.ndarray  # (sample_count,): the event minus this is the martingale residual
    log_likelihood: float


def _invert_information(information: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(information, rcond=RANK_TOLERANCE, hermitian=True)


def fit_cox(
    terms: np.ndarray,
    labels: np.ndarray,
    sample_weight: np.ndarray | None = None,
    strata: np.ndarray | None = None,
    *,
    penalty: float = 0.0,
    time_weight: np.ndarray | None = None,
) -> CoxFit:
    """Maximize the partial likelihood by Newton's method with step halving.

    Parameters
    ----------
    terms : ndarray of shape (sample_count, term_count)
        Of similar scales. Collinear terms share their effect, and a constant one has none.
    labels : ndarray of shape (sample_count, 2)
    sample_weight, strata : ndarray of shape (sample_count,), optional
    penalty : float
        Of the ridge. It keeps coefficients finite if a term orders the events perfectly.
    time_weight : ndarray of shape (sample_count,), optional
        The weight of each sample's event time, as in the weighted estimation of Schemper (1992).
    """
    likelihood = PartialLikelihood.create(labels, sample_weight, strata, time_weight)
    risk_sets = likelihood.risk_sets
    terms = terms[risk_sets.order].astype(float)
    terms = (terms - terms.mean(axis=0)) * (np.ptp(terms, axis=0) > 0)
    coefficients = np.zeros(terms.shape[1])
    hazards = likelihood.evaluate(terms @ coefficients)
    objective = hazards.log_likelihood
    for _ in range(MAX_NEWTON_STEPS):
        gradient, information = likelihood.differentiate(terms, hazards)
        gradient -= penalty * coefficients
        covariance = _invert_information(information + penalty * np.eye(len(coefficients)))
        step = covariance @ gradient
        if gradient @ step < TOLERANCE:
            break
        for _ in range(MAX_STEP_HALVINGS):
            candidate = coefficients + step
            candidate_hazards = likelihood.evaluate(terms @ candidate)
            candidate_objective = (
                candidate_hazards.log_likelihood - penalty * (candidate @ candidate) / 2
            )
            if candidate_objective > objective:
                break
            step /= 2
        else:
            break
        coefficients, hazards, objective = candidate, candidate_hazards, candidate_objective
    return CoxFit(
        coefficients,
        covariance,
        risk_sets.unsort(likelihood.compute_score_residuals(terms, hazards) @ covariance),
        risk_sets.unsort(terms @ coefficients),
        risk_sets.unsort(hazards.expected_events),
        hazards.log_likelihood,
    )


def compute_martingale_residuals(
    labels: np.ndarray, strata: np.ndarray | None = None
) -> np.ndarray:
    """Return each sample's event minus its expected events, under a model without terms."""
    likelihood = PartialLikelihood.create(labels, strata=strata)
    hazards = likelihood.evaluate(np.zeros(len(labels)))
    return labels[:, 1] - likelihood.risk_sets.unsort(hazards.expected_events)


def compute_log_baseline_hazard(
    log_hazards: np.ndarray,
    labels: np.ndarray,
    times: np.ndarray | float,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Return the log cumulative hazard by `times` of a sample whose log relative hazard is 0."""
    likelihood = PartialLikelihood.create(labels, sample_weight)
    risk_sets = likelihood.risk_sets
    increments = likelihood.evaluate(log_hazards[risk_sets.order]).increments
    cumulative = np.append(0, increments.cumsum())[risk_sets.times.searchsorted(times, "right")]
    with np.errstate(divide="ignore"):
        return np.log(cumulative) - log_hazards.max()
