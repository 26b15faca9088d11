"""The report's words and figures for a time to event."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from biomm.report.formatting import format_count, is_missing, quote_name
from biomm.report.presentation.base import GENERIC_COLUMNS, OutcomePresentation, list_values

GENERIC_EVENT_COLUMNS = {*GENERIC_COLUMNS, "event", "status"}


class SurvivalPresentation(OutcomePresentation):
    figures: ClassVar = {
        "calibration": "survival:plot_horizon_calibration",
        "covariates": "data:plot_covariate_effects",
    }
    summary_columns = ("uno_c_index", "brier")
    link_scale = "log hazard"
    regression_name = "Cox regression (Cox 1972)"
    feature_regressor = "the outcome's martingale residuals"
    feature_effect = (
        "the mean difference in the feature between a sample at its event and those still at risk"
    )
    fitting_note = (
        "Penalized learners maximized the Cox partial likelihood; the stacked method and all other "
        "learners were fitted to martingale residuals. A Cox regression on the out-of-fold scores "
        "converted each score to a risk."
    )
    adjusted_definition = (
        "The balanced C-index regresses the covariates out of the score, and compares each event "
        "with the samples still at risk, weighted by their hazard under a Cox model of the "
        "covariates. A score that only reflects the covariates has an expected value of 0.5."
    )
    permutation_citation = "Berrett et al. 2020"
    bounds_scope = "The bounds apply to the event by the horizon, as if no time were censored."

    @property
    def class_labels(self) -> Mapping[int, str]:
        return {0: "Censored", 1: "Event"}

    @property
    def horizon_phrase(self) -> str:
        """The horizon, as it follows "by" or "at"."""
        horizons = self.report["metrics"].reindex(columns=["horizon"])["horizon"].dropna()
        if horizons.empty:
            return "the horizon"
        time = f"{horizons.iloc[0]:,g}"
        return f"{time} {self.unit}" if self.unit else f"t = {time}"

    @property
    def time_label(self) -> str:
        return self._append_unit("Follow-up time")

    @property
    def score_label(self) -> str:
        return f"Predicted risk by {self.horizon_phrase}"

    @property
    def _event_condition(self) -> str:
        return f"{self.config['column']} = {list_values(self.config['case'])}"

    def _derive_name(self) -> str:
        if self.config["column"].lower() in GENERIC_EVENT_COLUMNS:
            return "time to event"
        return f"time to event ({self._event_condition})"

    def define_outcome(self) -> str:
        return (
            f"The outcome was the right-censored time in the variable "
            f"{quote_name(self.config['time'])}, with {self._event_condition} as the event. The "
            f"prediction horizon was {self.horizon_phrase}. Median follow-up times are reverse "
            "Kaplan-Meier estimates."
        )

    def describe_output(self) -> str:
        return f"the probability of the event by {self.horizon_phrase}"

    def describe_counts(self, row: Mapping[Any, Any]) -> str:
        counts = f"{format_count(row['events'])} events"
        if is_missing(follow_up := row["median_follow_up"]):
            return counts
        return f"{counts}, median follow-up {follow_up:,.4g} {self.unit}".rstrip()

    def annotate_metrics(self) -> str:
        return (
            "The C-index is Harrell's. Uno's C, the Brier score, the calibration slope and the "
            f"ratio of observed to expected risk refer to the horizon, {self.horizon_phrase}. The "
            "hazard ratio is unadjusted, per standard deviation (SD) of the score, over the whole "
            "follow-up."
        )

    def describe_metrics(self) -> Iterator[str]:
        yield (
            "Discrimination was measured by Harrell's C-index (Harrell et al. 1996) and by Uno's "
            "C-index (Uno et al. 2011), truncated at the horizon. Hazard ratios are per standard "
            "deviation of the score. At the horizon, we computed the Brier score with inverse "
            "probability of censoring weights (Graf et al. 1999), and compared predicted risks "
            "with Kaplan-Meier estimates."
        )
