"""The figure of `biomm bounds --curves`."""

from pathlib import Path

import matplotlib
from matplotlib.ticker import LogLocator, StrMethodFormatter

from biomm.feasibility.problem import LearningProblem
from biomm.feasibility.tables import build_bound_curves
from biomm.report.figures.plotting import BLUE, ORANGE, RC_PARAMS, Plot, create_panels, save_plot
from biomm.report.formatting import capitalize_first

LINE_STYLES = {"sufficient": (BLUE, "-"), "necessary": (ORANGE, "--")}


def plot_bound_curves(problem: LearningProblem) -> Plot:
    table = build_bound_curves(problem)
    sweeps = table.groupby("against", sort=False)
    figure, panels = create_panels([""] * len(sweeps), width=3.2, height=3, sharey=True)
    for axes, (parameter, sweep) in zip(panels, sweeps, strict=True):
        for side, (color, line_style) in LINE_STYLES.items():
            rows = sweep[sweep["side"] == side]
            axes.plot(
                rows["value"], rows["samples"], line_style, color=color, label=side.capitalize()
            )
        axes.set(xlabel=capitalize_first(parameter), yscale="log")
    first_axes = panels[0]
    first_axes.set(xscale="log", ylabel="Samples, in the worst case")
    first_axes.xaxis.set_major_locator(LogLocator(numticks=4))  # more labels would overlap
    for axis in (first_axes.xaxis, first_axes.yaxis):
        axis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter="")
    first_axes.legend()
    return Plot(figure, table)


def save_bound_curves(problem: LearningProblem, stem: Path) -> None:
    with matplotlib.rc_context(RC_PARAMS):
        save_plot(plot_bound_curves(problem), stem, simulated=False)
