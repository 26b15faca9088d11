"""The report's words and figures for a numeric outcome."""

from collections.abc import Iterator

from biomm.report.presentation.base import OutcomePresentation


class ContinuousPresentation(OutcomePresentation):
    summary_columns = ("rmse", "mae")
    regression_name = "linear regression"
    adjusted_definition = (
        "The partial correlation controls for splines of the covariates, and for their steps and "
        "interactions where the outcome or the score depends on them."
    )
    permutation_citation = "Freedman and Lane 1983"

    def annotate_metrics(self) -> str:
        unit = f", in {self.unit}" if self.unit else ""
        return (
            f"RMSE is the root mean squared error, and MAE the mean absolute error{unit}. R² is "
            "negative if the predictions are further off than the cohort's own mean."
        )

    def describe_metrics(self) -> Iterator[str]:
        yield (
            "Performance was measured by Pearson's correlation between predicted and observed "
            "values, the out-of-sample R² (one minus the mean squared error over the outcome's "
            "variance), the root mean squared error (RMSE) and the mean absolute error (MAE)."
        )
