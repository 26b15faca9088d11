"""The words and figures of each outcome type. No other module of the report tests the type."""

from pkgutil import resolve_name

from biomm.evaluation import EVALUATORS
from biomm.report.presentation.base import OutcomePresentation
from biomm.report.presentation.binary import BinaryPresentation
from biomm.report.presentation.continuous import ContinuousPresentation
from biomm.report.presentation.multiclass import MulticlassPresentation
from biomm.report.presentation.survival import SurvivalPresentation
lazy from biomm.report.data import ReportData

# By `Outcome.name`.
PRESENTATIONS = {
    "binary": BinaryPresentation,
    "continuous": ContinuousPresentation,
    "multiclass": MulticlassPresentation,
    "survival": SurvivalPresentation,
}


def create_presentation(report: ReportData) -> OutcomePresentation:
    """Return the presentation that is registered for the type of `report.evaluator`."""
    for name, class_path in EVALUATORS.items():
        if type(report.evaluator) is resolve_name(class_path):
            return PRESENTATIONS.get(name, OutcomePresentation)(report)
    return OutcomePresentation(report)
