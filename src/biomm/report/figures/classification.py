"""Figures of predicted probabilities: of two classes, of several, or of an event."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from biomm.methods import Predictor
from biomm.report.data import CLASS_COLUMN, ReportData
from biomm.report.figures.plotting import (
    LIGHT_GRAY,
    REFERENCE_LINE,
    UNIT_INTERVAL,
    Plot,
    add_shared_legend,
    create_cohort_panels,
    iter_group_styles,
    set_row_labels,
    split_by_class,
)
from biomm.report.figures.styles import get_line_style, select_curve_predictors

type CurveFunction = Callable[[pd.Series, pd.Series], tuple[np.ndarray, np.ndarray]]

HISTOGRAM_BIN_COUNT = 20
MIN_SAMPLES_FOR_DECILES = 300
ROC_COLUMNS = ("False-positive rate", "True-positive rate")
ROC_LABELS = ("1 \N{MINUS SIGN} specificity", "Sensitivity")
MAX_UPRIGHT_LABEL_LENGTH = 30  # of all class names together
NET_BENEFIT_MARGIN = 0.1  # of the largest net benefit, shown below 0 and above it


def _select_labeled(report: ReportData, predictor: Predictor | None = None) -> pd.DataFrame:
    """Return the predictions in the cohorts whose outcome varies."""
    rows = report.select_predictions(predictor).dropna(subset="label")
    return rows[rows.groupby("cohort")["label"].transform("nunique") > 1]


def _plot_curves(
    report: ReportData,
    predictors: Sequence[Predictor],
    compute_curve: CurveFunction,
    columns: tuple[str, str],
    labels: tuple[str, str],
    *,
    marker: str = "",
    has_prevalence_line: bool = False,
    note: str = "",
) -> Plot | None:
    """Plot a curve of two-class labels and scores. The default reference is the diagonal."""
    samples = _select_labeled(report)
    if samples.empty or not predictors:
        return None
    figure, panels = create_cohort_panels(samples, height=4.1, sharey=True)
    curves = []
    for predictor in predictors:
        cohorts = _select_labeled(report, predictor).groupby("cohort", sort=False)
        for (axes, _), (cohort, rows) in zip(panels, cohorts, strict=True):
            points = compute_curve(rows["label"], rows["score"])
            axes.plot(*points, marker=marker, markersize=3, **get_line_style(report, predictor))
            values = dict(zip(columns, points, strict=True))
            curves.append(pd.DataFrame({**predictor._asdict(), "cohort": cohort, **values}))
    for axes, rows in panels:
        reference = [rows["label"].mean()] * 2 if has_prevalence_line else [0, 1]
        axes.plot([0, 1], reference, **REFERENCE_LINE)
        axes.set(xlabel=labels[0], ylabel=labels[1], xlim=UNIT_INTERVAL, ylim=UNIT_INTERVAL)
    add_shared_legend(figure, ncols=2, fontsize=8)
    return Plot(figure, pd.concat(curves), note)


def _compute_roc_curve(labels: pd.Series, scores: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    return roc_curve(labels, scores)[:2]


def plot_roc_curves(report: ReportData) -> Plot | None:
    predictors = select_curve_predictors(report)
    return _plot_curves(report, predictors, _compute_roc_curve, ROC_COLUMNS, ROC_LABELS)


def plot_precision_recall_curves(report: ReportData) -> Plot | None:
    def compute_curve(labels: pd.Series, scores: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        precision, recall, _ = precision_recall_curve(labels, scores)
        return recall[recall > 0], precision[recall > 0]

    names = ("Recall", "Precision")
    predictors = select_curve_predictors(report)
    return _plot_curves(report, predictors, compute_curve, names, names, has_prevalence_line=True)


def plot_calibration_curves(report: ReportData) -> Plot | None:
    def compute_curve(labels: pd.Series, scores: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        bin_count = 10 if len(labels) >= MIN_SAMPLES_FOR_DECILES else 5
        proportions, mean_scores = calibration_curve(
            labels, scores.clip(0, 1), n_bins=bin_count, strategy="quantile"
        )
        return mean_scores, proportions

    return _plot_curves(
        report,
        list(filter(report.is_calibrated, select_curve_predictors(report))),
        compute_curve,
        ("Mean score", "Share of cases"),
        ("Mean predicted probability", "Observed proportion of cases"),
        marker="o",
        note=f"The groups are quintiles, or deciles from {MIN_SAMPLES_FOR_DECILES} samples on.",
    )


def plot_score_histograms(report: ReportData) -> Plot:
    table = report.select_predictions()
    presentation = report.presentation
    is_calibrated = report.is_calibrated(report.primary_predictor)
    figure, panels = create_cohort_panels(table, height=4.1)
    for axes, rows in panels:
        edges: Any = np.histogram_bin_edges(rows["score"], HISTOGRAM_BIN_COUNT)
        for group in split_by_class(rows, presentation.class_labels):
            style: Any = {"color": group.color, "alpha": 0.55, "label": group.name}
            axes.hist(group.rows["score"], edges, histtype="stepfilled", **style)
        axes.set(xlabel=presentation.score_label if is_calibrated else "Score", ylabel="Samples")
    add_shared_legend(figure, ncols=3, fontsize=8)
    return Plot(figure, table)


def plot_decision_curves(report: ReportData) -> Plot | None:
    if not report.has_rows("decision_curve"):
        return None
    table = report["decision_curve"]
    figure, panels = create_cohort_panels(table, height=4.1)
    for axes, rows in panels:
        cohort = rows["cohort"].iloc[0]
        for predictor in select_curve_predictors(report):
            curve = report.select_rows("decision_curve", predictor, cohort)
            if not curve.empty:
                style = get_line_style(report, predictor)
                axes.plot(curve["threshold"], curve["net_benefit"], **style)
        defaults = rows.drop_duplicates("threshold")
        axes.plot(
            defaults["threshold"], defaults["treat_all"], "-.", color=LIGHT_GRAY, label="Treat all"
        )
        axes.axhline(0, label="Treat none", **REFERENCE_LINE)
        top = rows[["net_benefit", "treat_all"]].max(axis=None).clip(min=0.01)
        axes.set(
            xlabel="Threshold probability",
            ylabel="Net benefit",
            ylim=(-NET_BENEFIT_MARGIN * top, (1 + NET_BENEFIT_MARGIN) * top),
        )
    add_shared_legend(figure, ncols=2, fontsize=8)
    return Plot(figure, table, f"The threshold applies to {report.presentation.describe_output()}.")


def plot_class_roc_curves(report: ReportData) -> Plot | None:
    samples = _select_labeled(report)
    if samples.empty:
        return None
    presentation = report.presentation
    figure, panels = create_cohort_panels(samples, height=4.1, sharey=True)
    curves = []
    for axes, rows in panels:
        for index, (name, (color, _)) in enumerate(
            zip(presentation.class_names, iter_group_styles(), strict=False)
        ):
            is_member = rows["label"] == index
            if is_member.any():
                points = _compute_roc_curve(is_member, rows[f"probability_{name}"])
                axes.plot(*points, color=color, label=presentation.class_labels[index])
                keys = {"cohort": rows["cohort"].iloc[0], CLASS_COLUMN: name}
                curves.append(pd.DataFrame(keys | dict(zip(ROC_COLUMNS, points, strict=True))))
        axes.plot([0, 1], [0, 1], **REFERENCE_LINE)
        axes.set(xlabel=ROC_LABELS[0], ylabel=ROC_LABELS[1], xlim=UNIT_INTERVAL, ylim=UNIT_INTERVAL)
    add_shared_legend(figure, ncols=2, fontsize=8)
    note = f"Each class against the rest, for {report.primary_predictor.title}."
    return Plot(figure, pd.concat(curves), note)


def plot_confusion_matrices(report: ReportData) -> Plot | None:
    table = report.select_rows("confusion")
    if table.empty:
        return None
    names = report.presentation.class_names
    side = 2.6 + 0.3 * len(names)
    figure, panels = create_cohort_panels(table, width=side + 0.8, height=side)
    rotation = 0 if len("".join(names)) <= MAX_UPRIGHT_LABEL_LENGTH else 90
    for axes, rows in panels:
        fractions = rows.pivot(index=CLASS_COLUMN, columns="predicted_class", values="fraction")
        image = axes.imshow(fractions.loc[names, names], cmap="Greys", vmin=0, vmax=1)
        for row in rows.to_dict("records"):
            position = (names.index(row["predicted_class"]), names.index(row[CLASS_COLUMN]))
            color = "white" if row["fraction"] > 0.5 else "black"
            axes.text(*position, f"{row['n']:,}", ha="center", va="center", color=color)
        set_row_labels(axes, names)
        axes.set_xticks(range(len(names)), names, rotation=rotation)
        axes.set(xlabel="Predicted class", ylabel="Observed class")
    figure.colorbar(image, ax=figure.axes, label="Proportion of the observed class", shrink=0.8)
    return Plot(figure, table)
