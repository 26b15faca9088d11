"""Figures of the primary predictor's categories."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from biomm.report.data import CLASS_COLUMN, ReportData
from biomm.report.figures.plotting import (
    NEUTRAL,
    REFERENCE_LINE,
    Plot,
    add_shared_legend,
    create_axes,
    create_panels,
    set_row_labels,
    truncate_label,
)
from biomm.report.figures.styles import get_color
from biomm.report.formatting import capitalize_first, remove_macro_prefix

TOP_CATEGORY_COUNT = 15
MIN_TOP_COUNT_PER_CLASS = 5
CASE_LABEL = 1
MIN_LABELED_BLOCK_FRACTION = 1 / 25  # of the heat map's width


def _select_top_categories(report: ReportData) -> dict[str, pd.DataFrame]:
    """Return each class's top categories."""
    count = max(MIN_TOP_COUNT_PER_CLASS, TOP_CATEGORY_COUNT // len(report.class_views))
    return {
        name: view.select_rows("categories")[:count] for name, view in report.class_views.items()
    }


def _draw_categories(axes: Axes, top: pd.DataFrame, report: ReportData) -> pd.DataFrame:
    """Draw one class's categories, and return the values drawn."""
    training_column = report.evaluator.training_metric.column
    test_column = report.adjusted_metric.column
    table = top.filter([CLASS_COLUMN, "rank", "category", "name", training_column])
    table = table.set_index("category")
    positions = range(len(table))
    style: Any = {"color": get_color(report, report.primary_predictor), "markersize": 5}
    axes.plot(table[training_column], positions, "o", label="Training, held-out samples", **style)
    replication = report.select_rows("replication")
    cohorts = [] if replication.empty else list(replication.groupby("cohort"))
    for (cohort, rows), marker in zip(cohorts, cycle("s^Dv<>")):
        values = rows.set_index("category")[test_column].reindex(table.index)
        table[f"{test_column} in {cohort}"] = values
        axes.plot(values, positions, marker, fillstyle="none", label=f"Cohort {cohort}", **style)
    axes.axvline(report.evaluator.discrimination_metric.null_value, **REFERENCE_LINE)
    set_row_labels(axes, [truncate_label(name) for name in table["name"]])
    return table.reset_index()


def plot_top_categories(report: ReportData) -> Plot | None:
    if report.select_rows("categories").empty:
        return None
    tops = _select_top_categories(report)
    row_count = max(map(len, tops.values()))
    figure, panels = create_panels(
        [name and f"Class {name} against the rest" for name in tops],
        width=8,
        height=0.5 + 0.8 / len(tops) + 0.24 * row_count,
        max_column_count=1,
        sharex=True,
    )
    tables = [
        _draw_categories(axes, top, report.class_views[name])
        for axes, (name, top) in zip(panels, tops.items(), strict=True)
    ]
    noun = remove_macro_prefix(report.evaluator.discrimination_metric.noun)
    panels[-1].set_xlabel(f"{capitalize_first(noun)} of the category alone")
    add_shared_legend(figure, ncols=3)
    note = "The training values can be optimistic, as the same samples selected the categories."
    if report.has_covariates and report.has_rows("replication"):
        note += " The other cohorts' values are adjusted for the covariates."
    return Plot(figure, pd.concat(tables), note)


def plot_category_overlap(report: ReportData) -> Plot | None:
    if report.select_rows("categories").empty:
        return None
    top = pd.concat(_select_top_categories(report).values()).drop_duplicates("category")
    genes = report["genes"]
    top = top[top["category"].isin(genes["category"])]  # a class's own top ones may lack genes
    if len(top) < 2:
        return None
    membership = pd.crosstab(genes["category"], genes["symbol"]).loc[top["category"]]
    proportions = (membership @ membership.T).div(membership.sum(axis=1), axis=0)
    figure, axes = create_axes(width=8.5, height=1.2 + 0.24 * len(top))
    image = axes.imshow(proportions, cmap="Greys", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, label="Proportion of the row's genes")
    numbers = [str(index + 1) for index in range(len(top))]
    names = map(truncate_label, top["name"])
    set_row_labels(axes, [f"{name} ({n})" for name, n in zip(names, numbers, strict=True)])
    axes.set_xticks(range(len(top)), numbers, size=8)
    axes.set_xlabel("Category, numbered as in the rows")
    return Plot(figure, proportions.rename_axis(columns=None).reset_index())


def _label_class_blocks(axes: Axes, table: pd.DataFrame, class_labels: Mapping[int, str]) -> None:
    """Separate and name the runs of samples that share a class and a set of subgroups."""
    tick_labels = {}
    for (label, subgroups), rows in table.groupby(["label", "subgroups"]):
        axes.axvline(rows.index[0] - 0.5, color=NEUTRAL, linewidth=1)
        if len(rows) > MIN_LABELED_BLOCK_FRACTION * len(table):
            tick_labels[np.mean(rows.index)] = "+".join(subgroups) or class_labels[int(label)]
    axes.set_xticks(list(tick_labels), list(tick_labels.values()))


def plot_heat_map(report: ReportData) -> Plot | None:
    if not report.has_rows("profiles"):
        return None
    profiles = report["profiles"]
    profiles = profiles[profiles["cohort"].isin([report.training_name, *report.training_cohorts])]
    category_ids = list(profiles["category"].unique())
    z_scores = profiles.pivot(
        index=["label", "subgroups", "sample"], columns="category", values="standing"
    )[category_ids]
    table = z_scores.reset_index().assign(mean=z_scores.mean(axis=1).to_numpy())
    table["subgroups"] = table["subgroups"].where(table["label"] == CASE_LABEL, "")
    table = table.sort_values(["label", "subgroups", "mean"], ignore_index=True)
    table = table.drop(columns="mean")

    figure, axes = create_axes(width=9.5, height=1.3 + 0.26 * len(category_ids))
    image = axes.imshow(
        table[category_ids].T,
        cmap="RdBu_r",
        vmin=-3,
        vmax=3,
        aspect="auto",
        interpolation="nearest",
    )
    figure.colorbar(image, label="z-score")
    set_row_labels(axes, [truncate_label(name) for name in report.category_names[category_ids]])
    if class_labels := report.presentation.class_labels:
        _label_class_blocks(axes, table, class_labels)
        axes.set_xlabel("Training samples, sorted within each group by their mean z-score")
    else:
        axes.set(xticks=[], xlabel="Training samples, by increasing outcome")
    reference = "the controls" if report.presentation.has_cases else "all training samples"
    note = f"The z-scores are relative to {reference}."
    if report.presentation.class_names:
        note += " All rows score one class against the rest: that of the top category."
    return Plot(figure, table, note)
