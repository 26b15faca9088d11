"""The config section `evaluate`."""

from dataclasses import dataclass
from typing import Literal

from biomm.learners import SupervisedLearnerName
from biomm.utils.config import ConfigSection, setting
from biomm.utils.errors import InputError


@dataclass(frozen=True)
class EvaluationConfig(ConfigSection):
    permutations: int = setting(
        "Permutations of the test labels, for the p-value.", 1999, ge=0, le=100_000
    )
    subsets: tuple[str, ...] = setting(
        "Sample columns within whose levels the AUC is also given. `age_known` is derived from "
        "`age`.",
        (),
    )
    published: dict[Literal["biomm", "conventional"], dict[SupervisedLearnerName, float]] = setting(
        "Published error rates to show in Table 2, by method and learner.", dict
    )

    def __post_init__(self) -> None:
        rates = [rate for rates in self.published.values() for rate in rates.values()]
        if not all(0 <= rate <= 1 for rate in rates):
            raise InputError(f"published error rates must be between 0 and 1, got {rates}.")
