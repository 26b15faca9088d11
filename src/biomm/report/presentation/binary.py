"""The report's words and figures for cases and controls."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from biomm.report.formatting import format_count
from biomm.report.presentation.base import OutcomePresentation, list_values


class BinaryPresentation(OutcomePresentation):
    figures: ClassVar = {
        "roc": "classification:plot_roc_curves",
        "precision_recall": "classification:plot_precision_recall_curves",
        "scores": "classification:plot_score_histograms",
        "calibration": "classification:plot_calibration_curves",
        "covariates": "data:plot_covariate_balance",
    }
    summary_columns = ("error", "brier")
    link_scale = "log-odds"
    regression_name = "logistic regression"
    feature_effect = "the mean difference in the feature, cases minus controls"
    adjusted_definition = (
        "The balanced AUC is the AUC under overlap weights (Li et al. 2018), which give cases and "
        "controls the same covariate means."
    )
    permutation_citation = "Berrett et al. 2020"
    bounds_scope = ""
    has_classes = True
    has_cases = True

    @property
    def score_label(self) -> str:
        return "Predicted probability"

    @property
    def _case_condition(self) -> str:
        return f"{self.config['column']} = {list_values(self.config['case'])}"

    def _derive_name(self) -> str:
        return f"case status ({self._case_condition})"

    def define_outcome(self) -> str:
        control = self.config["control"]
        others = "any other recorded value" if control is None else list_values(control)
        return f"Cases had {self._case_condition}, and controls had {others}."

    def describe_output(self) -> str:
        return "the probability of being a case"

    def describe_counts(self, row: Mapping[Any, Any]) -> str:
        return f"{format_count(row['cases'])} cases, {format_count(row['controls'])} controls"

    def annotate_metrics(self) -> str:
        return (
            "The error rate is at a predicted probability of 0.5. AUC-PR is the area under the "
            "precision-recall curve. Perfect calibration has intercept 0 and slope 1."
        )

    def describe_metrics(self) -> Iterator[str]:
        yield (
            "Discrimination was measured by the area under the ROC curve (AUC), with confidence "
            "intervals after DeLong et al. (1988), and by the area under the precision-recall "
            "curve (AUC-PR). Calibration was assessed by calibration plots, the calibration slope "
            "and the Brier score. The error rate is that at a predicted probability of 0.5."
        )
