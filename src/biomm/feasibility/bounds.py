"""PAC bounds on the sample size, for the worst-case concept and distribution."""

from math import ceil, log
from typing import Literal, NamedTuple

from biomm.feasibility.hypotheses import HypothesisClass
from biomm.feasibility.validation import check_count, check_range


class Term(NamedTuple):
    """coefficient / epsilon**exponent."""

    coefficient: float
    exponent: int


class Bound(NamedTuple):
    """A sample size as a function of epsilon: the maximum of `terms`."""

    setting: str
    side: Literal["sufficient", "necessary"]  # an upper or a lower bound
    terms: tuple[Term, ...]
    is_asymptotic: bool = False  # whether it is known only up to a constant factor

    def compute_sample_size(self, epsilon: float) -> float:
        check_range("epsilon", epsilon, 1e-9, 1)
        return max(0.0, *(term.coefficient / epsilon**term.exponent for term in self.terms))

    def compute_sample_count(self, epsilon: float) -> int:
        """Return the sample size, rounded up."""
        return ceil(round(self.compute_sample_size(epsilon), 6))

    def compute_epsilon(self, sample_count: int) -> float:
        """Return the smallest epsilon at which the bound is at most `sample_count`."""
        check_count("samples", sample_count)
        return max(
            (max(term.coefficient, 0) / sample_count) ** (1 / term.exponent) for term in self.terms
        )


class BoundPair(NamedTuple):
    sufficient: Bound
    necessary: Bound


class SettingBounds(NamedTuple):
    """The bounds of the paper's Table 1."""

    realizable: BoundPair
    unrealizable: BoundPair
    label_noise: BoundPair


def compute_setting_bounds(
    hypotheses: HypothesisClass, delta: float, bayes_error: float, noise: float
) -> SettingBounds:
    check_range("delta", delta, 1e-300, 1)
    check_range("bayes_error", bayes_error, 0, 0.5)
    check_range("noise", noise, 0, 0.5)
    dimension = hypotheses.vc_dimension
    log_inverse_delta = -log(delta)
    agnostic_coefficient = (hypotheses.log_size + log(2) + log_inverse_delta) / 2
    noise_factor = (1 - 2 * noise) ** 2

    def build_pair(
        setting: str, upper: Term, lower: tuple[Term, ...], is_lower_asymptotic: bool = False
    ) -> BoundPair:
        is_lower_asymptotic |= hypotheses.is_dimension_asymptotic
        return BoundPair(
            Bound(setting, "sufficient", (upper,), hypotheses.is_size_asymptotic),
            Bound(setting, "necessary", lower, is_lower_asymptotic),
        )

    return SettingBounds(
        build_pair(
            "realizable",
            upper=Term(hypotheses.log_size + log_inverse_delta, 1),
            lower=(Term((dimension - 1) / 4, 1), Term(log_inverse_delta, 1)),
        ),
        build_pair(
            "unrealizable",
            upper=Term(agnostic_coefficient, 2),
            lower=(
                Term(bayes_error * (dimension - 1) / 32, 2),
                Term(bayes_error * (log_inverse_delta - log(4)) / 4, 2),
            ),
        ),
        build_pair(
            "label noise",
            upper=Term(agnostic_coefficient / noise_factor, 2),
            lower=(Term(dimension / noise_factor, 1),),
            # The paper's source proves this only up to a constant, which the paper sets to 1.
            is_lower_asymptotic=True,
        ),
    )
