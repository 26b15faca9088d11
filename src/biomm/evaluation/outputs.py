"""View a cohort one output at a time: for several classes, each class against the rest."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from biomm.evaluation.batches import drop_constant_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.outcomes.base import Outcome

CLASS_COLUMN = "class"


class Output(NamedTuple):
    """One column of the predictions."""

    column_index: int
    key: dict[str, str]  # its columns in a result table; none if it is the only output
    cohort: EvaluationCohort  # with the output's own outcome, which may be constant
    mask: np.ndarray  # which of the whole cohort's labeled samples are labeled in `cohort`

    def select(self, predictions: np.ndarray) -> np.ndarray:
        """Select from `predictions`, whose last two axes are the labeled samples and outputs."""
        return predictions[..., self.mask, self.column_index, None]


# Each output's cohort caches its covariate model, which every predictor shares.
_outputs_by_cohort: WeakKeyDictionary[EvaluationCohort, list[Output]] = WeakKeyDictionary()


def list_output_keys(outcome: Outcome) -> list[dict[str, str]]:
    """Return each output's `Output.key`."""
    return [{CLASS_COLUMN: name} for name in outcome.output_names] or [{}]


def split_cohort(cohort: EvaluationCohort) -> list[Output]:
    """Return the outputs of `cohort`. Each is compared only in the batches in which it varies."""
    if not cohort.outcome.output_names:
        return [Output(0, {}, cohort, np.ones(len(cohort.outcome), bool))]
    if cohort not in _outputs_by_cohort:
        parts = [
            drop_constant_batches(replace(cohort, outcome=outcome))
            for outcome in cohort.outcome.split_outputs()
        ]
        keys = list_output_keys(cohort.outcome)
        _outputs_by_cohort[cohort] = [
            Output(index, keys[index], part, part.is_labeled[cohort.is_labeled])
            for index, part in enumerate(parts)
        ]
    return _outputs_by_cohort[cohort]


def list_evaluable_outputs(cohort: EvaluationCohort) -> list[Output]:
    """Return the outputs of `cohort` whose outcome is not constant."""
    return [output for output in split_cohort(cohort) if output.cohort.is_evaluable]
