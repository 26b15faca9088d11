"""The registry of evaluators. Only this package and those above it read test labels."""

from pkgutil import resolve_name

lazy from biomm.evaluation.base import Evaluator

# By `Outcome.name`. The classes are imported on use, because the Snakefile imports this package.
EVALUATORS = {
    "binary": "biomm.evaluation.binary:BinaryEvaluator",
    "continuous": "biomm.evaluation.continuous:ContinuousEvaluator",
    "survival": "biomm.evaluation.survival:SurvivalEvaluator",
    "multiclass": "biomm.evaluation.multiclass:MulticlassEvaluator",
}
# The result tables that only some outcome types have, from `Evaluator.build_detail_tables`.
DETAIL_TABLES = {
    "binary": ("decision_curve", "thresholds"),
    "continuous": (),
    "multiclass": ("classes", "confusion"),
    "survival": ("kaplan_meier", "calibration", "decision_curve", "thresholds"),
}


def get_evaluator(outcome_name: str) -> Evaluator:
    """Return the evaluator of the outcome type `outcome_name`."""
    return resolve_name(EVALUATORS[outcome_name])()
