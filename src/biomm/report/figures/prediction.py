"""Figures of predictive performance that suit any outcome type."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from biomm.evaluation.base import Metric
from biomm.report.data import ReportData, get_predictor
from biomm.report.figures.plotting import (
    NEUTRAL,
    REFERENCE_LINE,
    Plot,
    add_shared_legend,
    create_cohort_panels,
    create_panels,
    set_row_labels,
)
from biomm.report.figures.styles import get_color
from biomm.report.formatting import Row, capitalize_first, format_metric, is_missing
from biomm.report.meta_summary import describe_heterogeneity, find_pooled_estimate

SERIES_SPACING = 0.3  # between the metrics of one predictor, in rows
METRIC_STYLES: Any = ({"marker": "o"}, {"marker": "s", "markerfacecolor": "white"})
DIAMOND_HEIGHT = 0.3  # on either side, in rows


def _list_metrics(report: ReportData) -> list[Metric]:
    metrics = [report.evaluator.discrimination_metric]
    return [*metrics, report.adjusted_metric] if report.has_covariates else metrics


def _draw_estimate(axes: Axes, row: Row, metric: Metric, position: float, **style: Any) -> None:
    value, low, high = (row.get(column, np.nan) for column in metric.columns)
    axes.plot([low, high], [position] * 2, color=style["color"], linewidth=1.3)
    axes.plot(value, position, markersize=4.5, **style)


def plot_performance(report: ReportData) -> Plot | None:
    if not report.evaluated_cohorts:
        return None
    metrics = _list_metrics(report)
    table = report["metrics"][report["metrics"]["cohort"].isin(report.evaluated_cohorts)]
    figure, panels = create_cohort_panels(
        table,
        width=3.2 + 3 / len(report.evaluated_cohorts),
        height=1.3 + 0.3 * len(report.predictors),
        sharex=True,
        sharey=True,
    )
    offsets = SERIES_SPACING * (np.arange(len(metrics)) - (len(metrics) - 1) / 2)
    for axes, rows in panels:
        for metric, offset, style in zip(metrics, offsets, METRIC_STYLES, strict=False):
            axes.plot([], color=NEUTRAL, linestyle="", markersize=4.5, label=metric.label, **style)
            for row in rows.to_dict("records"):
                predictor = get_predictor(row)
                position = report.predictors.index(predictor) + offset
                color = get_color(report, predictor)
                _draw_estimate(axes, row, metric, position, color=color, **style)
        axes.axvline(metrics[0].null_value, **REFERENCE_LINE)
        set_row_labels(axes, [predictor.title for predictor in report.predictors])
        axes.set_xlabel(capitalize_first(metrics[0].noun))
    if len(metrics) > 1:
        add_shared_legend(figure, ncols=2)
    columns = [column for metric in metrics for column in metric.columns]
    return Plot(figure, table[["method", "learner", "cohort", *columns]])


def _draw_pooled_estimate(axes: Axes, pooled: Row, position: int, color: str) -> None:
    x = [pooled[column] for column in ("low", "estimate", "high", "estimate")]
    axes.fill(x, position + DIAMOND_HEIGHT * np.array([0, 1, 0, -1]), color=color)
    if not is_missing(pooled["prediction_low"]):
        bounds = [pooled["prediction_low"], pooled["prediction_high"]]
        axes.plot(bounds, [position] * 2, "|--", color=color, linewidth=0.9)


def plot_forest(report: ReportData) -> Plot | None:
    pooled = {metric: find_pooled_estimate(report, metric) for metric in _list_metrics(report)}
    summaries = {metric: row for metric, row in pooled.items() if row}
    if not summaries:
        return None
    rows = list(map(report.get_metrics_row, report.evaluated_cohorts))
    figure, panels = create_panels(
        list(map(describe_heterogeneity, summaries.values())),
        width=7.5,
        height=1.3 + 0.28 * len(rows),
        max_column_count=1,
        sharex=True,
    )
    color = get_color(report, report.primary_predictor)
    labels = [f"{row['cohort']} (n = {row['n']:,})" for row in rows] + ["Random-effects summary"]
    source_rows = []
    for axes, (metric, summary) in zip(panels, summaries.items(), strict=True):
        for position, row in enumerate(rows):
            _draw_estimate(axes, row, metric, position, color=color, marker="s")
        _draw_pooled_estimate(axes, summary, len(rows), color)
        axes.axvline(metric.null_value, **REFERENCE_LINE)
        set_row_labels(axes, labels)
        axes.set_xlabel(f"{metric.label} (95% CI)")
        axes.tick_params(labelbottom=True)
        values = axes.secondary_yaxis("right")
        values.set_ticks(range(len(labels)), [format_metric(x, metric) for x in [*rows, summary]])
        values.tick_params(length=0)
        source_rows += [
            [metric.column, row.get("cohort", "summary"), *map(row.get, metric.columns)]
            for row in [*rows, summary]
        ]
    table = pd.DataFrame(source_rows, columns=["metric", "cohort", "estimate", "low", "high"])
    return Plot(figure, table, f"Method: {report.primary_predictor.title}.")


def plot_score_scatter(report: ReportData) -> Plot:
    table = report.select_predictions()
    presentation = report.presentation
    is_calibrated = report.is_calibrated(report.primary_predictor)
    score_label = presentation.score_label if is_calibrated else "Score"
    color = get_color(report, report.primary_predictor)
    figure, panels = create_cohort_panels(table, height=3.7)
    for axes, rows in panels:
        if rows["label"].isna().all():
            axes.hist(rows["score"], color=color)
            axes.set(xlabel=score_label, ylabel="Samples")
            continue
        axes.plot(rows["score"], rows["label"], ".", color=color, alpha=0.6, rasterized=True)
        if is_calibrated:
            axes.axline((rows["label"].mean(),) * 2, slope=1, **REFERENCE_LINE)
        axes.set(xlabel=score_label, ylabel=presentation.observed_label)
    return Plot(figure, table, "The dotted line is the identity." if is_calibrated else "")
