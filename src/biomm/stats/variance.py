"""Standard errors from influence functions, for samples that may be dependent."""

from typing import NamedTuple

import numpy as np
lazy from scipy import special

TAIL_PROBABILITY = 0.025  # on each side of a 95% interval


class Uncertainty(NamedTuple):
    standard_error: float
    inflation: float  # `standard_error`, relative to that of independent samples
    degrees_of_freedom: float

    @property
    def critical_value(self) -> float:
        """The half-width of a 95% interval, in standard errors."""
        return float(special.stdtrit(self.degrees_of_freedom, 1 - TAIL_PROBABILITY))

    def compute_p_value(self, deviation: float, null_standard_error: float = 0) -> float:
        """Return the one-sided p-value of an estimate that is `deviation` above its null value.

        It is the larger of Wald's and the score test's, which uses `null_standard_error`, that of
        independent samples. With few samples, `standard_error` shrinks as an estimate rises.
        """
        if not deviation:
            return 0.5
        with np.errstate(divide="ignore"):
            wald, score = np.divide(
                -deviation, [self.standard_error, null_standard_error * self.inflation]
            )
        p_value = special.stdtr(self.degrees_of_freedom, wald)
        if null_standard_error:
            p_value = max(p_value, special.ndtr(score))
        return float(max(p_value, np.finfo(float).tiny))


def _count_degrees(scales: np.ndarray) -> float:
    """Return the degrees of freedom of a sum of squared deviations that have these `scales`."""
    variances = np.square(scales)
    return float(max(variances.sum() ** 2 / (variances @ variances) - 1, 1))


class Sampling(NamedTuple):
    """How the samples behind an estimate depend on each other."""

    groups: np.ndarray | None = None  # a nonnegative code for each sample
    variance_factor: float = 1.0  # for dependence that the samples' influences do not show

    def sum_groups(self, values: np.ndarray) -> np.ndarray:
        return values if self.groups is None else np.bincount(self.groups, values)

    def estimate_uncertainty(
        self, influence: np.ndarray, scales: np.ndarray | None = None
    ) -> Uncertainty:
        """Use the larger of the independent and the cluster-robust variance.

        Parameters
        ----------
        influence : ndarray of shape (sample_count,)
            Its sum of squares is the estimate's variance if the samples are independent.
        scales : ndarray of shape (sample_count,), optional
            Proportional to each influence's expected size, for Satterthwaite's degrees of freedom.
        """
        if scales is None:
            scales = np.ones(len(influence))
        variance = influence @ influence
        inverse_degrees = 1 / _count_degrees(scales)
        design_effect = 1.0
        if variance and self.groups is not None and (count := len(np.unique(self.groups))) > 1:
            sums = self.sum_groups(influence)
            design_effect = max(1.0, sums @ sums * count / (count - 1) / variance)
            inverse_degrees += (design_effect - 1) ** 2 / _count_degrees(self.sum_groups(scales))
        inflation = np.sqrt(design_effect * self.variance_factor)
        return Uncertainty(
            float(np.sqrt(variance) * inflation),
            float(inflation),
            float(design_effect**2 / inverse_degrees),
        )


INDEPENDENT = Sampling()
