"""One color for each method, in every figure."""

from typing import Any

from biomm.methods import METHODS, Predictor
from biomm.report.data import ReportData
from biomm.report.figures.plotting import AMBER, BLUE, GRAY, GREEN, ORANGE, PINK, SKY_BLUE

METHOD_COLORS = {
    "stacked": BLUE,
    "biomm": ORANGE,
    "conventional": GREEN,
    "combined": PINK,
    "covariates": GRAY,
}
# For each predictor of any other method, such as an external score.
OTHER_COLORS = (AMBER, SKY_BLUE, "#663300", "#000000", "#C9B800")


def get_color(report: ReportData, predictor: Predictor) -> str:
    if predictor.method in METHOD_COLORS:
        return METHOD_COLORS[predictor.method]
    others = sorted(item for item in report.predictors if item.method not in METHOD_COLORS)
    return OTHER_COLORS[others.index(predictor) % len(OTHER_COLORS)]


def get_line_style(report: ReportData, predictor: Predictor) -> dict[str, Any]:
    return {
        "color": get_color(report, predictor),
        "label": predictor.title,
        "linestyle": "--" if METHODS[predictor.method].is_baseline else "-",
        "linewidth": 1.2,
        "zorder": 3 if predictor == report.primary_predictor else 2,
    }


def select_curve_predictors(report: ReportData) -> list[Predictor]:
    """Return the predictors that get a curve: of a method with several learners, the first."""
    selected: dict[object, Predictor] = {}
    for predictor in report.predictors:
        key = predictor.method if METHODS[predictor.method].uses_learners else predictor
        selected.setdefault(key, predictor)
    return list(selected.values())
