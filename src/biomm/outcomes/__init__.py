"""The registry of outcome types."""

from biomm.outcomes.base import Outcome
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.utils.errors import InputError

# A config selects the first type that accepts it.
OUTCOME_TYPES: dict[str, type[Outcome]] = {
    outcome_type.name: outcome_type
    for outcome_type in (ContinuousOutcome, MulticlassOutcome, BinaryOutcome, SurvivalOutcome)
}


def get_outcome_type(config: OutcomeConfig) -> type[Outcome]:
    for outcome_type in OUTCOME_TYPES.values():
        if outcome_type.accepts_config(config):
            return outcome_type
    if config.time:
        raise InputError("outcome.case is missing: it is the value of outcome.column at an event.")
    raise InputError(
        "outcome.case is missing. For a numeric outcome, set outcome.continuous, and for three or "
        "more classes, outcome.classes."
    )
