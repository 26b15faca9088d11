"""Figures of the single features' associations, and of the stability of the rankings."""

import numpy as np
import pandas as pd
from scipy import stats

from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.report.data import CLASS_COLUMN, ReportData
from biomm.report.figures.plotting import (
    LIGHT_GRAY,
    NEUTRAL,
    REFERENCE_LINE,
    Plot,
    add_shared_legend,
    create_axes,
    create_panels,
    iter_group_styles,
    set_decimal_log_ticks,
    set_row_labels,
    truncate_label,
)
from biomm.report.formatting import Row, format_number, format_percent

HIGHLIGHTED_CATEGORY_COUNT = 3
CHROMOSOME_COLORS = ("#999999", "#c8c8c8")
MANHATTAN_RESOLUTION = np.array([1500, 300])  # features that fall on one pixel are drawn once
QQ_POINT_COUNT = 1000  # at most, evenly spaced in the logarithm of the rank
LOG_P_LABEL = "\N{MINUS SIGN}log₁₀ p"
STABILITY_ROW_COUNT = 10
MIN_STABILITY_ROW_COUNT = 3  # for each class
STABILITY_TITLES = {"category": "Top categories", "feature": "Top features"}


def _assign_genome_coordinates(table: pd.DataFrame) -> pd.DataFrame:
    """Add `x`, along the genome or else along the rows, and `chromosome_index`."""
    if table["pos"].isna().all():
        return table.assign(x=np.arange(len(table)), chromosome_index=0)
    table = table.dropna(subset="pos")
    lengths = table.groupby("chrom")["pos"].max()
    lengths = lengths[sorted(lengths.index, key=lambda name: name.zfill(3))]
    return table.assign(
        x=table["pos"] + table["chrom"].map(lengths.cumsum() - lengths),
        chromosome_index=lengths.index.get_indexer(table["chrom"]),
    )


def _select_tested(report: ReportData) -> pd.DataFrame:
    if not report.has_rows("associations"):
        return pd.DataFrame()
    return report["associations"].dropna(subset="log10_p")


def plot_manhattan(report: ReportData) -> Plot | None:
    tested = _select_tested(report)
    if tested.empty:
        return None
    table = _assign_genome_coordinates(tested)
    figure, axes = create_axes(width=9.5, height=3.6)
    coordinates = table[["x", "log10_p"]]
    pixels = (coordinates / coordinates.max().clip(lower=1e-9) * MANHATTAN_RESOLUTION).round()
    for parity, rows in table[~pixels.duplicated()].groupby(table["chromosome_index"] % 2):
        color = CHROMOSOME_COLORS[parity]
        axes.plot(rows["x"], rows["log10_p"], ".", color=color, markersize=2.5, rasterized=True)
    axes.axhline(np.log10(len(tested) / SIGNIFICANCE_LEVEL), **REFERENCE_LINE)
    midpoints = table.groupby("chrom")["x"].agg(lambda x: (x.min() + x.max()) / 2)
    axes.set_xticks(midpoints, midpoints.index, size=7)
    axes.set(
        xlabel="Features, by name" if midpoints.empty else "Chromosome",
        ylabel=LOG_P_LABEL,
        xmargin=0.01,
    )
    source_data = tested.filter(["feature", "chrom", "pos", "log10_p"])
    drivers = report.select_rows("drivers")
    if drivers.empty:
        return Plot(figure, source_data)
    names = report.category_names
    names = names[names.index.isin(drivers["category"])][:HIGHLIGHTED_CATEGORY_COUNT]
    for (category, name), (color, marker) in zip(names.items(), iter_group_styles(), strict=False):
        rows = table[table["feature"].isin(drivers["feature"][drivers["category"] == category])]
        label = truncate_label(name)
        axes.plot(rows["x"], rows["log10_p"], marker, color=color, markersize=4, label=label)
    add_shared_legend(figure, ncols=2, fontsize=8)
    return Plot(
        figure, source_data, "The most important features of the top categories are marked."
    )


def plot_quantiles(report: ReportData) -> Plot | None:
    tested = _select_tested(report)
    if tested.empty:
        return None
    count = len(tested)
    ranks = np.unique(np.geomspace(1, count, QQ_POINT_COUNT).round().astype(int))
    order_statistics = stats.beta(ranks, count + 1 - ranks)
    table = pd.DataFrame(
        {
            "rank": ranks,
            "expected": -np.log10(ranks / (count + 1)),
            "observed": np.sort(tested["log10_p"])[::-1][ranks - 1],
            "expected_low": -np.log10(order_statistics.ppf(0.975)),
            "expected_high": -np.log10(order_statistics.ppf(0.025)),
        }
    )
    figure, axes = create_axes(width=3.9, height=3.7)
    bounds = (table["expected_low"], table["expected_high"])
    axes.fill_between(table["expected"], *bounds, color=LIGHT_GRAY, alpha=0.4, linewidth=0)
    axes.plot(table["expected"], table["expected"], **REFERENCE_LINE)
    axes.plot(table["expected"], table["observed"], ".", color=NEUTRAL, ms=3, rasterized=True)
    axes.set(xlabel=f"Expected {LOG_P_LABEL}", ylabel=f"Observed {LOG_P_LABEL}")
    if inflation := report.get_records("inflation"):
        text = f"λ = {format_number(inflation[0]['inflation'])}"
        axes.text(0.05, 0.95, text, transform=axes.transAxes, va="top")
    return Plot(figure, table)


def _label_item(row: Row) -> str:
    """Name a category, or a feature with its genes."""
    name = row["name"] if isinstance(row["name"], str) and row["name"] else row["id"]
    if row["kind"] == "feature" and name != row["id"]:
        name = f"{row['id']} ({name})"
    suffix = f", class {row[CLASS_COLUMN]}" if isinstance(row.get(CLASS_COLUMN), str) else ""
    return truncate_label(name) + suffix


def _select_stability_rows(report: ReportData) -> pd.DataFrame:
    """Return one class's top features, and the top categories of the primary predictor."""
    count = max(MIN_STABILITY_ROW_COUNT, STABILITY_ROW_COUNT // len(report.class_views))
    table = report["stability"].sort_values("rank", kind="stable")
    if not report.select_rows("categories").empty:
        positions = report.category_names.index.get_indexer(table["id"])
        positions = np.where(table["kind"] == "category", positions, table["rank"])
        table = table.iloc[np.argsort(positions, kind="stable")]
    return table.groupby("kind").head(count)


def plot_stability(report: ReportData) -> Plot | None:
    if not report.has_rows("stability"):
        return None
    table = pd.concat(map(_select_stability_rows, report.class_views.values()))
    kinds = dict(list(table.groupby("kind")))
    figure, panels = create_panels(
        [STABILITY_TITLES[kind] for kind in kinds],
        width=8.5,
        height=0.9 + 0.22 * max(map(len, kinds.values())),
        max_column_count=1,
    )
    for axes, rows in zip(panels, kinds.values(), strict=True):
        positions = range(len(rows))
        axes.hlines(positions, rows["rank_low"], rows["rank_high"], NEUTRAL)
        axes.plot(rows["rank"], positions, "o", color=NEUTRAL, markersize=4)
        set_row_labels(axes, [_label_item(row) for row in rows.to_dict("records")])
        axes.set(xscale="log", xlabel="Rank", xlim=(0.9, None))
        set_decimal_log_ticks(axes.xaxis)
        frequencies = axes.secondary_yaxis("right")
        frequencies.set_ticks(positions, list(map(format_percent, rows["selection_frequency"])))
        frequencies.set_ylabel(f"Frequency in the top {rows['top_count'].iloc[0]}")
    return Plot(figure, table, f"There were {table['resamples'].iloc[0]:,} half-samples.")
