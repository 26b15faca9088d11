"""The config section `feasibility`."""

from dataclasses import dataclass
from typing import Literal

from biomm.utils.config import ConfigSection, setting


@dataclass(frozen=True)
class FeasibilityConfig(ConfigSection):
    relevant: int = setting("Measured features that the phenotype depends on.", 10, ge=1)
    hidden: int = setting("Relevant features that were not measured.", 0, ge=0)
    subclasses: int = setting("Subtypes that the label merges.", 1, ge=1)
    bayes_error: float = setting("The Bayes error given the measured features.", 0.3, ge=0, lt=0.5)
    hidden_bayes_error: float = setting(
        "The Bayes error given the hidden features too.", 0.25, ge=0, lt=0.5
    )
    epsilon: float = setting("The tolerated excess over that error.", 0.05, gt=0, lt=1)
    delta: float = setting("The tolerated probability of exceeding it.", 0.01, gt=0, lt=1)
    curve: Literal["marginal", "stacked"] = setting(
        "The method of the learning curve. stacked is fitted 50 times.", "marginal"
    )
    target: float = setting(
        "The AUC (or correlation) for which the curve gives a sample size.", 0.8, gt=0.5, lt=1
    )
