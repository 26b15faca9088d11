"""A right-censored time to an event. A prediction is the risk of the event by the horizon."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy import pandas as pd

from biomm.outcomes.base import Calibration, Outcome
from biomm.outcomes.binary import MAX_RELATIVE_SLOPE, MIN_RELATIVE_SCORE_SCALE, BinaryOutcome
from biomm.outcomes.config import OutcomeConfig
from biomm.stats.balancing import BalancingWeights
from biomm.stats.baseline_hazard import RelativeHazard, estimate_relative_hazard, round_significant
from biomm.stats.concordance import Pairs
from biomm.stats.cox import compute_log_baseline_hazard, compute_martingale_residuals, fit_cox
from biomm.stats.glm import RIDGE_PENALTY
from biomm.stats.hazard_balancing import ConditionalSampler, fit_hazard_model
from biomm.stats.kaplan_meier import compute_horizon_weights
from biomm.stats.loss import Loss
from biomm.utils.errors import InputError, format_examples
lazy from biomm.io.numbers import mask_missing_codes
lazy from biomm.io.tables import normalize_values, parse_numbers
lazy from biomm.outcomes.labels import normalize_config_values

MIN_TRAINING_EVENTS = 5
MIN_LINK_PROBABILITY = 1e-15
MIN_RELATIVE_SLOPE = 0.1  # a score that fails out of fold keeps its ranking, near the base rate
HORIZON_DIGITS = (2, 3, 4, 17)  # significant; the last leaves a float unchanged


def _reaches_horizon(labels: np.ndarray, horizon: float) -> bool:
    """Return whether a sample is known to be free of the event at `horizon`."""
    times, events = labels.T
    return bool(np.where(events == 1, times > horizon, times >= horizon).any())


def _has_event_by(labels: np.ndarray, horizon: float) -> bool:
    return bool(labels[labels[:, 0] <= horizon, 1].any())


def select_horizon(labels: np.ndarray) -> float:
    """Return the median follow-up time, or that of the events if it is later, rounded."""
    times, events = labels.T
    if not events.any():
        return float(times.max(initial=0))
    event_median = np.median(times[events == 1])
    candidates = [
        round_significant(median, digit_count)
        for median in (max(np.median(times), event_median), event_median, times.mean())
        for digit_count in HORIZON_DIGITS
    ]
    valid = (
        time
        for time in candidates
        if time > 0 and _has_event_by(labels, time) and _reaches_horizon(labels, time)
    )
    return next(valid, candidates[0])


def _parse_times(values: pd.Series, config: OutcomeConfig, source: str) -> pd.Series:
    times = parse_numbers(values)
    location = f"The time column {config.time!r} of {source}"
    for kind, is_invalid in (
        ("non-numeric values", values.notna() & times.isna()),
        ("negative times", times < 0),
    ):
        if is_invalid.any():
            raise InputError(
                f"{location} has the {kind} {format_examples(values[is_invalid])}, in the samples "
                f"{format_examples(values.index[is_invalid])}. A follow-up time is a number of at "
                "least 0, or empty if it is unknown."
            )
    return mask_missing_codes(times)


@dataclass(frozen=True, eq=False)
class SurvivalOutcome(Outcome):
    """Follow-up times, and whether each ended in the event.

    Attributes
    ----------
    labels : ndarray of shape (sample_count, 2)
        The time, and 1 for an event or 0 if censored.
    horizon : float
        The time by which the risk is predicted. If 0 or None, `select_horizon` gives it.
    """

    horizon: float = 0.0

    label_columns = ("time", "label")
    name = "survival"
    loss = Loss.SQUARED  # of the martingale residuals, for learners without Loss.COX

    def __post_init__(self) -> None:
        object.__setattr__(self, "horizon", float(self.horizon or select_horizon(self.labels)))

    @classmethod
    def accepts_config(cls, config: OutcomeConfig) -> bool:
        return bool(config.time) and config.case not in (None, ())

    @classmethod
    def parse_labels(cls, values: pd.Series, config: OutcomeConfig, source: str) -> pd.Series:
        case = normalize_config_values(config.case)
        observed = set(normalize_values(values).dropna()) - normalize_config_values(config.exclude)
        if observed and not observed & case:
            raise InputError(
                f"Column {config.column!r} of {source} has no events: no sample has the value "
                f"{format_examples(case)} of outcome.case. It contains "
                f"{format_examples(sorted(observed))}."
            )
        return BinaryOutcome.parse_labels(values, config, source)

    @classmethod
    def parse_columns(cls, table: pd.DataFrame, config: OutcomeConfig, source: str) -> pd.DataFrame:
        events = cls.parse_labels(table.iloc[:, 0], config, source)
        times = _parse_times(table.iloc[:, 1].mask(events.isna()), config, source)
        if events.notna().any() and times.isna().all():
            raise InputError(f"The time column {config.time!r} of {source} is missing or empty.")
        return pd.DataFrame({"label": events.mask(times.isna()), "time": times})

    @classmethod
    def from_labels(cls, labels: np.ndarray, config: OutcomeConfig) -> Self:
        return cls(labels, config.horizon or 0.0)

    @classmethod
    def check_cohorts(
        cls, label_tables: Sequence[pd.DataFrame], configs: Sequence[OutcomeConfig]
    ) -> None:
        table = label_tables[0]
        labels = cls.read_labels(table[table["label"].notna()])
        cls.from_labels(labels, configs[0]).check_trainable(table.attrs["source"])

    @classmethod
    def apply_inverse_link(cls, linear_predictor: np.ndarray) -> np.ndarray:
        # In float32, the risks of hazards over 17 would all round to 1.
        return -np.expm1(-np.exp(np.minimum(linear_predictor, 80, dtype=float)))

    @classmethod
    def apply_link(cls, predictions: np.ndarray) -> np.ndarray:
        risks = predictions.astype(float).clip(MIN_LINK_PROBABILITY, 1 - MIN_LINK_PROBABILITY)
        return np.log(-np.log1p(-risks))

    @property
    def times(self) -> np.ndarray:
        return self.labels[:, 0]

    @property
    def events(self) -> np.ndarray:
        return self.labels[:, 1]

    @property
    def is_nonconstant(self) -> bool:
        """Whether any sample outlasts an event."""
        first_event_time = self.times[self.events == 1].min(initial=np.inf)
        return _reaches_horizon(self.labels, first_event_time)

    @property
    def spans_horizon(self) -> bool:
        """Whether there is an event by the horizon, and a sample that reaches it without one."""
        labels = self.labels
        return _has_event_by(labels, self.horizon) and _reaches_horizon(labels, self.horizon)

    def get_objective(self, losses: Collection[Loss]) -> tuple[np.ndarray, Loss]:
        return (self.labels, Loss.COX) if Loss.COX in losses else super().get_objective(losses)

    def compute_targets(self) -> np.ndarray:
        if not len(self):
            return np.empty((0, 1))
        return compute_martingale_residuals(self.labels)[:, None]

    def compute_target_variances(self) -> np.ndarray:
        """A martingale residual's variance is the expected number of events."""
        return self.events - self.compute_targets()[:, 0]

    def check_trainable(self, description: str) -> None:
        event_count = int(self.events.sum())
        if event_count < MIN_TRAINING_EVENTS:
            amount = f"too few events, {event_count}," if event_count else "no events"
            raise InputError(
                f"{description} has {amount} among {len(self)} samples with an outcome. "
                f"Training needs {MIN_TRAINING_EVENTS} events."
            )
        if not self.is_nonconstant:
            raise InputError(
                f"{description} has no sample whose follow-up time outlasts an event. "
                f"Its times are {format_examples(f'{time:g}' for time in self.times)}."
            )
        if not _reaches_horizon(self.labels, self.horizon):
            raise InputError(
                f"{description} is followed up to the time {self.times.max():g}, so the horizon "
                f"{self.horizon:g} is beyond its follow-up. Set an earlier outcome.horizon, in "
                "the unit of outcome.time."
            )
        if not _has_event_by(self.labels, self.horizon):
            raise InputError(
                f"{description} has no events by the horizon {self.horizon:g}: the first is at "
                f"{self.times[self.events == 1].min():g}. Set a later outcome.horizon, in the unit "
                "of outcome.time."
            )

    def compute_strata(self) -> np.ndarray:
        """Separate events from censored samples, and the earlier half of each from the later."""
        strata = 2 * self.events.astype(np.int64)
        for stratum in np.unique(strata):
            is_member = strata == stratum
            strata[is_member] += self.times[is_member] > np.median(self.times[is_member])
        return strata

    def compute_balancing_weights(self, design: np.ndarray) -> BalancingWeights:
        """Return unit weights: covariates are controlled by regression instead."""
        model = fit_hazard_model(design, self.labels)
        expected_targets = self.compute_targets()[:, 0] - self.events + model.fit.expected_events
        return BalancingWeights(np.ones(len(self)), False, expected_targets, model.terms)

    def compute_discrimination(
        self, scores: np.ndarray, sample_weight: np.ndarray, strata: np.ndarray | None = None
    ) -> float:
        pairs = Pairs.create(self.labels, sample_weight, sample_weight, strata)
        return pairs.compute_concordance(scores[:, 0])

    def compute_errors(self, predictions: np.ndarray) -> np.ndarray:
        """Return the terms of the Brier score at the horizon (Graf et al. 1999)."""
        case_weight, control_weight = compute_horizon_weights(self.labels, self.horizon)
        risks = predictions[:, 0]
        return case_weight * np.square(1 - risks) + control_weight * np.square(risks)

    def fit_calibration(
        self,
        scores: np.ndarray,
        sample_weight: np.ndarray,
        loss: Loss = Loss.SQUARED,
        strata: np.ndarray | None = None,
    ) -> Calibration:
        """Calibrate by Cox regression within `strata`. `loss` is what the scores minimized."""
        # A martingale residual's mean is about the event rate times the log relative hazard.
        slope = 1.0 if loss is Loss.COX else 1 / np.average(self.events, weights=sample_weight)
        scale = scores.std()
        if slope * scale >= MIN_RELATIVE_SCORE_SCALE:
            terms = scores[:, None] / scale
            fit = fit_cox(terms, self.labels, sample_weight, strata, penalty=RIDGE_PENALTY)
            bounds = MIN_RELATIVE_SLOPE * slope, MAX_RELATIVE_SLOPE * slope
            slope = np.clip(fit.coefficients[0] / scale, *bounds)
        return Calibration(self.fit_intercept(slope * scores, sample_weight), float(slope))

    def fit_intercept(self, log_hazards: np.ndarray, sample_weight: np.ndarray) -> float:
        """Return the log baseline cumulative hazard at the horizon, under `log_hazards`."""
        intercept = compute_log_baseline_hazard(
            log_hazards, self.labels, self.horizon, sample_weight
        )
        return float(max(intercept, np.log(MIN_LINK_PROBABILITY)))  # finite without an event

    def estimate_relative_hazard(
        self, predictions: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> RelativeHazard:
        """Return H0(t) / H0(horizon), from these samples' out-of-fold `predictions`."""
        log_hazards = self.apply_link(predictions.reshape(len(self)))
        return estimate_relative_hazard(log_hazards, self.labels, self.horizon, sample_weight)

    def draw_permutations(
        self, design: np.ndarray, permutation_count: int, rng: np.random.Generator
    ) -> list[Self]:
        sampler = ConditionalSampler.fit(fit_hazard_model(design, self.labels).terms, self.labels)
        return list(map(self.select_samples, sampler.draw_indices(permutation_count, rng)))
