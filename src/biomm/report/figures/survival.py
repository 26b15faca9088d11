"""Figures of a time-to-event outcome."""

from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from biomm.report.data import ReportData
from biomm.report.figures.plotting import (
    GROUP_COLORS,
    REFERENCE_LINE,
    UNIT_INTERVAL,
    Plot,
    add_shared_legend,
    create_cohort_panels,
)
from biomm.report.figures.styles import get_line_style, select_curve_predictors
from biomm.report.presentation.survival import SurvivalPresentation

RISK_GROUPS = ("low", "medium", "high")
# By the column `cut_by` of kaplan_meier.tsv.
CUT_POINT_NOTES = {
    "training": "The risk groups are cut at the tertiles of the out-of-fold risks in training.",
    "cohort": "The risk groups are cut at the cohort's own tertiles.",
}
RISK_TABLE_OFFSET = 38  # points between the axis and the table's heading
RISK_TABLE_ROW_HEIGHT = 11  # points


def count_at_risk(curve: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Return the number of samples of one risk group whose time is at least each of `times`."""
    return np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], times)]


def _add_table_text(
    axes: Axes, text: str, x: float, row_index: int, indent: float = 0, **style: Any
) -> None:
    """Write below the axis, `indent` points left of the time `x`."""
    offset = (-indent, -RISK_TABLE_OFFSET - row_index * RISK_TABLE_ROW_HEIGHT)
    axes.annotate(
        text,
        (x, 0),
        offset,
        xycoords=axes.get_xaxis_transform(),
        textcoords="offset points",
        size=8,
        va="top",
        **style,
    )


def _draw_risk_group(axes: Axes, curve: pd.DataFrame, index: int, ticks: np.ndarray) -> None:
    color = GROUP_COLORS[index]
    name = RISK_GROUPS[index].capitalize()
    axes.step(curve["time"], curve["survival"], where="post", color=color, label=f"{name} risk")
    bounds = (curve["survival_low"], curve["survival_high"])
    axes.fill_between(curve["time"], *bounds, step="post", color=color, alpha=0.12, linewidth=0)
    censored = curve[curve["censored"] > 0]
    axes.plot(censored["time"], censored["survival"], "|", color=color, markersize=4)
    _add_table_text(axes, name, 0, index + 1, indent=16, ha="right", color=color)
    for tick, count in zip(ticks, count_at_risk(curve, ticks), strict=True):
        _add_table_text(axes, f"{count:,.0f}", tick, index + 1, ha="center")


def plot_kaplan_meier(report: ReportData) -> Plot | None:
    table = report.select_rows("kaplan_meier")
    if table.empty:
        return None
    presentation = cast("SurvivalPresentation", report.presentation)
    figure, panels = create_cohort_panels(table, width=5, height=4.6, max_column_count=2)
    for axes, rows in panels:
        last_time = rows["time"].max()
        ticks = np.array(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, last_time))
        ticks = ticks[ticks <= last_time]
        _add_table_text(axes, "Number at risk", 0, 0, weight="bold")
        for name, curve in rows.groupby("risk_group", sort=False):
            _draw_risk_group(axes, curve, RISK_GROUPS.index(name), ticks)
        axes.set(
            xlabel=presentation.time_label,
            ylabel="Event-free probability",
            xticks=ticks,
            xlim=(0, 1.02 * last_time),
            ylim=UNIT_INTERVAL,
        )
    add_shared_legend(figure, ncols=3, fontsize=8)
    return Plot(figure, table, CUT_POINT_NOTES[table["cut_by"].iloc[0]])


def plot_horizon_calibration(report: ReportData) -> Plot | None:
    if not report.has_rows("calibration"):
        return None
    table = report["calibration"]
    presentation = cast("SurvivalPresentation", report.presentation)
    limits = (0, min(1, 0.02 + table[["predicted", "observed_high"]].max(axis=None)))
    figure, panels = create_cohort_panels(table, height=4.1, sharey=True)
    for axes, rows in panels:
        for predictor in select_curve_predictors(report):
            bins = report.select_rows("calibration", predictor, rows["cohort"].iloc[0])
            if bins.empty:
                continue
            style = get_line_style(report, predictor)
            axes.plot(bins["predicted"], bins["observed"], marker="o", markersize=3, **style)
            if predictor == report.primary_predictor:
                bounds = (bins["observed_low"], bins["observed_high"])
                axes.vlines(bins["predicted"], *bounds, style["color"], linewidth=0.8)
        axes.plot([0, 1], [0, 1], **REFERENCE_LINE)
        axes.set(
            xlabel=presentation.score_label,
            ylabel="Observed risk (Kaplan-Meier)",
            xlim=limits,
            ylim=limits,
        )
    add_shared_legend(figure, ncols=2, fontsize=8)
    return Plot(figure, table, "Bars are the primary method's 95% confidence intervals.")
