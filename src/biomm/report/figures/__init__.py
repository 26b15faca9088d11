"""The registry of figures. A key is the stem of the figure's files."""

from typing import NamedTuple


class FigureEntry(NamedTuple):
    # "<module of this package>:<function>", or None if `OutcomePresentation.figures` names it.
    # Imported on use, because the Snakefile reads the captions and must not load matplotlib.
    # The function takes a ReportData, and returns a Plot, or None if the figure does not apply.
    function_path: str | None
    caption: str


FIGURES = {
    "performance": FigureEntry(
        "prediction:plot_performance",
        "Performance of each method in held-out samples, with 95% confidence intervals. The "
        "dotted line is chance.",
    ),
    "forest": FigureEntry(
        "prediction:plot_forest",
        "Forest plot of the held-out cohorts. The diamond spans the 95% confidence interval of the "
        "random-effects summary. With three or more cohorts, the dashed line is the 95% prediction "
        "interval for a new cohort.",
    ),
    "kaplan_meier": FigureEntry(
        "survival:plot_kaplan_meier",
        "Kaplan-Meier curves by the primary method's predicted risk, with 95% confidence bands. "
        "Vertical marks are censored samples.",
    ),
    "roc": FigureEntry(
        None, "Receiver operating characteristic (ROC) curves. The diagonal is chance."
    ),
    "precision_recall": FigureEntry(
        None, "Precision-recall curves. The dotted line is the proportion of cases."
    ),
    "confusion": FigureEntry(
        "classification:plot_confusion_matrices",
        "Confusion matrix of the primary method, with the number of samples in each cell.",
    ),
    "scores": FigureEntry(None, "The primary method's predictions and the observed outcome."),
    "calibration": FigureEntry(
        None,
        "Calibration plot: observed against predicted risk, in groups of equal size. The diagonal "
        "is perfect calibration.",
    ),
    "decision_curve": FigureEntry(
        "classification:plot_decision_curves",
        "Decision curves. A model is useful at a threshold if its net benefit exceeds both that of "
        "treating all and that of treating none.",
    ),
    "covariates": FigureEntry(
        None,
        "The association of each covariate with the outcome.",
    ),
    "components": FigureEntry(
        "data:plot_principal_components",
        "The first two principal components of up to 5,000 evenly spaced features, before and "
        "after adjustment.",
    ),
    "learning_curve": FigureEntry(
        "data:plot_learning_curve",
        "Learning curve: cross-validated performance in the training data against the number of "
        "training samples, with 95% confidence intervals. The dotted line is chance.",
    ),
    "categories": FigureEntry(
        "biology:plot_top_categories",
        "The primary method's top categories, in the order of their rank in the training data. The "
        "dotted line is chance.",
    ),
    "overlap": FigureEntry(
        "biology:plot_category_overlap",
        "Overlap of the top categories: the proportion of each row's genes that are also in the "
        "column's category.",
    ),
    "manhattan": FigureEntry(
        "features:plot_manhattan",
        "Manhattan plot of each feature's association with the outcome in the training data. The "
        "dotted line is the Bonferroni threshold.",
    ),
    "qq": FigureEntry(
        "features:plot_quantiles",
        "Quantile-quantile plot of the features' p-values in the training data, with the inflation "
        "factor λ. The band is the pointwise 95% interval of independent null tests.",
    ),
    "stability": FigureEntry(
        "features:plot_stability",
        "Stability of the top ranks. A point is the rank in all training samples, and a line its "
        "95% interval over random halves of them. A half has less power, so the line can lie "
        "beside the point. The right axis gives the selection frequency.",
    ),
    "heat_map": FigureEntry(
        "biology:plot_heat_map",
        "The training samples' out-of-fold scores in the top non-redundant categories.",
    ),
    "timing": FigureEntry("data:plot_timing", "CPU time of each step, summed over its jobs."),
}
