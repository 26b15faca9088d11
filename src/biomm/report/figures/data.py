"""Figures of the data and the run: covariates, principal components, sample size and time."""

from typing import Any

import numpy as np

from biomm.report.data import CLASS_COLUMN, ReportData
from biomm.report.figures.plotting import (
    GROUP_COLORS,
    LIGHT_GRAY,
    NEUTRAL,
    REFERENCE_LINE,
    Plot,
    add_shared_legend,
    create_axes,
    create_cohort_panels,
    create_panels,
    set_decimal_log_ticks,
    set_row_labels,
    split_by_class,
    truncate_label,
)
from biomm.report.formatting import capitalize_first

STAGE_TITLES = {"before": "unadjusted", "after": "adjusted"}
MAX_COMPONENT_COLUMN_COUNT = 4
# By column of covariates.tsv.
BALANCE_STYLES: dict[str, dict[str, Any]] = {
    "difference": {"label": "Unweighted", "marker": "o"},
    "balanced_difference": {"label": "With overlap weights", "marker": "s", "fillstyle": "none"},
}


def plot_covariate_balance(report: ReportData) -> Plot | None:
    if not report.has_rows("covariates"):
        return None
    table = report["covariates"]
    labels = table["covariate"]
    if CLASS_COLUMN in table:
        labels = labels + ", class " + table[CLASS_COLUMN]
    names = list(labels.unique())
    figure, panels = create_cohort_panels(
        table.assign(position=labels.map(names.index)),
        width=4.2,
        height=1.4 + 0.22 * len(names),
        sharex=True,
        sharey=True,
    )
    for axes, rows in panels:
        axes.axvline(0, **REFERENCE_LINE)
        for column, style in BALANCE_STYLES.items():
            axes.plot(rows[column], rows["position"], color=NEUTRAL, ls="", markersize=4, **style)
        set_row_labels(axes, [truncate_label(name) for name in names])
        axes.set_xlabel("Standardized mean difference")
    add_shared_legend(figure, ncols=2)
    reference, group = report.presentation.group_labels
    note = f"Differences are {group.lower()} minus {reference.lower()}, before and after weighting."
    return Plot(figure, table, note)


def plot_covariate_effects(report: ReportData) -> Plot | None:
    if not report.has_rows("covariates"):
        return None
    table = report["covariates"]
    metric = report.evaluator.effect_metric
    names = list(table["covariate"].unique())
    figure, panels = create_cohort_panels(
        table, width=4.2, height=1.1 + 0.22 * len(names), sharex=True, sharey=True
    )
    for axes, rows in panels:
        positions = rows["covariate"].map(names.index)
        axes.axvline(metric.null_value, **REFERENCE_LINE)
        axes.hlines(positions, rows["effect_low"], rows["effect_high"], NEUTRAL)
        axes.plot(rows["effect"], positions, "o", color=NEUTRAL, markersize=4)
        set_row_labels(axes, [truncate_label(name) for name in names])
        axes.set_xlabel(f"{capitalize_first(metric.noun)} per SD of the covariate")
    return Plot(figure, table, "Each is estimated alone, with a 95% confidence interval.")


def plot_principal_components(report: ReportData) -> Plot | None:
    if not report.has_rows("components"):
        return None
    table = report["components"]
    subsets = list(table.groupby(["cohort", "stage"], sort=False))
    titles = [f"{cohort}, {STAGE_TITLES[stage]}" for (cohort, stage), _ in subsets]
    figure, panels = create_panels(titles, 2.6, 2.8, MAX_COMPONENT_COLUMN_COUNT)
    for axes in panels:
        axes.set(xlabel="PC 1", ylabel="PC 2")

    if class_labels := report.presentation.class_labels:
        for axes, (_, rows) in zip(panels, subsets, strict=True):
            for group in split_by_class(rows, class_labels):
                axes.plot(
                    group.rows["pc1"],
                    group.rows["pc2"],
                    group.marker,
                    color=group.color,
                    markersize=2.5,
                    alpha=0.6,
                    label=group.name,
                    rasterized=True,
                )
        add_shared_legend(figure, ncols=5, markerscale=2)
    else:
        for axes, (_, rows) in zip(panels, subsets, strict=True):
            points = axes.scatter(
                rows["pc1"],
                rows["pc2"],
                s=6,
                c=rows["label"],
                cmap="cividis",
                vmin=table["label"].min(),
                vmax=table["label"].max(),
                rasterized=True,
            )
        figure.colorbar(points, ax=panels, label=report.presentation.observed_label)
    return Plot(figure, table)


def plot_learning_curve(report: ReportData) -> Plot | None:
    if not report.has_rows("learning_curve"):
        return None
    table = report["learning_curve"]
    metric = report.evaluator.discrimination_metric
    figure, axes = create_axes(width=6.5, height=3.5)
    measured = table[table["kind"] == "measured"]
    axes.vlines(measured["n"], measured["low"], measured["high"], NEUTRAL)
    axes.plot(measured["n"], measured["value"], "o-", color=NEUTRAL, markersize=4, label="Measured")
    extrapolated = table[table["kind"] == "extrapolated"]
    axes.fill_between(
        extrapolated["n"],
        extrapolated["low"],
        extrapolated["high"],
        color=GROUP_COLORS[0],
        alpha=0.2,
        linewidth=0,
    )
    axes.plot(
        extrapolated["n"], extrapolated["value"], "--", color=GROUP_COLORS[0], label="Extrapolated"
    )
    axes.axhline(metric.null_value, **REFERENCE_LINE)
    axes.set(xscale="log", xlabel="Training samples", ylabel=capitalize_first(metric.noun))
    set_decimal_log_ticks(axes.xaxis)
    add_shared_legend(figure, ncols=2)
    return Plot(figure, table)


def plot_timing(report: ReportData) -> Plot | None:
    table = report["timing"].sort_values("cpu_seconds")
    if table.empty:
        return None
    figure, axes = create_axes(width=6, height=0.9 + 0.18 * len(table))
    step_labels = [
        f"{step} ({job_count:,} jobs)" if job_count > 1 else step
        for step, job_count in zip(table["step"], table["jobs"], strict=True)
    ]
    bars = axes.barh(step_labels, table["cpu_seconds"], color=LIGHT_GRAY)
    bar_labels = [f"{seconds:,.0f}" for seconds in np.ceil(table["cpu_seconds"])]
    axes.bar_label(bars, bar_labels, padding=2, size=8)
    axes.set(xlabel="CPU seconds", ymargin=0.02)
    return Plot(figure, table)
