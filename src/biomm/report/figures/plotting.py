"""The style, layout and file output that all figures share."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from biomm.io.frames import write_result

# Okabe and Ito's palette. In a report, each of its colors stands for one method: see styles.py.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY_BLUE = "#56B4E9"
AMBER = "#E69F00"
GRAY = "#777777"
# From Tol's muted palette, for all other groups. Both palettes suit color-vision deficiency.
GROUP_COLORS = ("#332288", "#999933", "#882255", "#44AA99", "#CC6677", "#117733", "#AA4499")
GROUP_MARKERS = "o^sDvP"
NEUTRAL = "#333333"
LIGHT_GRAY = "#AAAAAA"
RC_PARAMS: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # skips the costly automatic placement
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "biomm",
    "text.parse_math": False,  # a $ in a user-supplied name is literal
}
REFERENCE_LINE: Any = {"color": NEUTRAL, "linewidth": 0.8, "linestyle": ":"}
MAX_LABEL_LENGTH = 56
MAX_COLUMN_COUNT = 3
UNIT_INTERVAL = (-0.02, 1.02)


class Plot(NamedTuple):
    figure: Figure
    source_data: pd.DataFrame
    note: str = ""  # follows the registry's caption, with what depends on the study


class ClassGroup(NamedTuple):
    name: str
    rows: pd.DataFrame
    color: str
    marker: str


def iter_group_styles() -> Iterator[tuple[str, str]]:
    """Yield pairs of a color and a marker, which repeat only after 42."""
    return zip(cycle(GROUP_COLORS), cycle(GROUP_MARKERS))


def split_by_class(table: pd.DataFrame, class_labels: Mapping[int, str]) -> list[ClassGroup]:
    """Split `table` by its column `label`, with unlabeled samples last and no empty group."""
    styles = iter_group_styles()
    groups = [
        ClassGroup(name, table[table["label"] == label], *next(styles))
        for label, name in class_labels.items()
    ]
    groups.append(ClassGroup("No outcome", table[table["label"].isna()], LIGHT_GRAY, "x"))
    return [group for group in groups if not group.rows.empty]


def create_panels(
    titles: Sequence[str],
    width: float,
    height: float,
    max_column_count: int = MAX_COLUMN_COUNT,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """Create a panel of `width` x `height` inches for each title. `options` go to `subplots`."""
    row_count = ceil(len(titles) / max_column_count)
    column_count = ceil(len(titles) / row_count)
    figure = Figure((width * column_count, height * row_count), layout="constrained")
    panels = list(figure.subplots(row_count, column_count, squeeze=False, **options).ravel())
    for axes in panels[len(titles) :]:
        axes.remove()
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(title)
    return figure, panels[: len(titles)]


def create_cohort_panels(
    table: pd.DataFrame, width: float = 3.7, height: float = 3.9, **options: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Create a panel for each cohort of `table`, paired with the cohort's rows."""
    groups = dict(list(table.groupby("cohort", sort=False)))
    figure, panels = create_panels([f"Cohort {name}" for name in groups], width, height, **options)
    return figure, list(zip(panels, groups.values(), strict=True))


def create_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure, (axes,) = create_panels([""], width, height)
    return figure, axes


def add_shared_legend(figure: Figure, **options: Any) -> None:
    """Add one legend below the panels, with each label once."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", **options)


def truncate_label(label: str) -> str:
    if len(label) <= MAX_LABEL_LENGTH:
        return label
    return label[: MAX_LABEL_LENGTH - 1] + "\N{HORIZONTAL ELLIPSIS}"


def set_row_labels(axes: Axes, labels: Sequence[str]) -> None:
    """Label the y positions 0, 1, ... from top to bottom."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def set_decimal_log_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def save_plot(plot: Plot, stem: Path, simulated: bool) -> None:
    """Write `stem` with the suffixes .svg, .png and .tsv."""
    figure, source_data, _ = plot
    if simulated:
        figure.suptitle("simulated data", x=0.99, ha="right", size=8, color=NEUTRAL, style="italic")
        source_data = source_data.assign(data="simulated")
    write_result(stem.with_suffix(".tsv"), source_data)
    if layout_engine := figure.get_layout_engine():  # once, for both formats
        layout_engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(stem.with_suffix(".png"), dpi=200, pil_kwargs={"compress_level": 3})
    figure.savefig(stem.with_suffix(".svg"), dpi=130, metadata={"Date": None})
