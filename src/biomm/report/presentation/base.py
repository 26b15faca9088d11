"""The interface through which the report presents an outcome type."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from biomm.evaluation.base import Metric
from biomm.report.formatting import join_words, quote_name
lazy from biomm.report.data import ReportData

# Column names that say nothing about the outcome.
GENERIC_COLUMNS: set[str] = {
    "label",
    "y",
    "outcome",
    "target",
    "value",
    "class",
    "phenotype",
    "group",
}


def list_values(values: Any) -> str:
    return " or ".join(map(str, values)) if isinstance(values, list | tuple) else str(values)


class OutcomePresentation:
    """How the report presents one outcome type. The defaults suit a type without a subclass.

    Attributes
    ----------
    figures : mapping of str to str
        For the entries of `FIGURES` that depend on the type: "<module of figures>:<function>".
    summary_columns : tuple of str
        The columns of metrics.tsv that the first screen gives after the discrimination.
    link_scale : str
        The scale of the linear predictor, unless that is the outcome's.
    regression_name : str
        The model of the covariates, alone and with the score.
    feature_regressor, feature_effect : str
        What the EWAS regresses each feature on, and the meaning of its `effect`.
    fitting_note : str
        Sentences on how the methods are fitted to this type, if that is not evident.
    adjusted_definition : str
        A sentence that defines the evaluator's `adjusted_metric`.
    permutation_citation : str
        The source of the permutation test that is conditional on the covariates.
    bounds_scope : str or None
        A sentence on what the PAC bounds apply to; None if they do not apply.
    group_labels : tuple of str
        The headings of the columns `controls` and `cases` of covariates.tsv.
    has_classes : bool
        Whether the outcome is a class, so that training can be balanced.
    has_cases : bool
        Whether subgroups of cases are searched for, and profiles are relative to controls.
    """

    figures: ClassVar[Mapping[str, str]] = {
        "scores": "prediction:plot_score_scatter",
        "covariates": "data:plot_covariate_effects",
    }
    summary_columns: ClassVar[tuple[str, ...]] = ()
    link_scale = ""
    regression_name = "regression"
    feature_regressor = "the outcome"
    feature_effect = "the change in the feature per unit of the outcome"
    fitting_note = ""
    adjusted_definition = ""
    permutation_citation = ""
    bounds_scope: str | None = None
    group_labels = ("Controls", "Cases")
    has_classes = False
    has_cases = False

    def __init__(self, report: ReportData) -> None:
        self.report = report
        cohorts = report.config["cohorts"]
        self.config = cohorts[(report.training_cohorts or list(cohorts))[0]]["outcome"]
        self.unit = report.config["report"]["unit"] or ""

    @property
    def name(self) -> str:
        """The outcome, as a noun phrase."""
        return self.report.config["report"]["outcome"] or self._derive_name()

    @property
    def class_names(self) -> list[str]:
        """The values of the tables' column `class`, if the type has an output for each class."""
        return []

    @property
    def class_labels(self) -> Mapping[int, str]:
        """By value of the column `label`, the groups of samples that figures tell apart."""
        return self.report.evaluator.class_labels

    @property
    def observed_label(self) -> str:
        """The axis label of the column `label`."""
        return self._append_unit(f"Observed {self._short_name}")

    @property
    def score_label(self) -> str:
        """The axis label of the column `score`."""
        return self._append_unit(f"Predicted {self._short_name}")

    @property
    def summary_metrics(self) -> list[Metric]:
        evaluator = self.report.evaluator
        metrics = [item for item in evaluator.table_metrics if item.column in self.summary_columns]
        return metrics or [evaluator.error_metric]

    @property
    def _column_name(self) -> str | None:
        column = self.config["column"]
        return None if column.lower() in GENERIC_COLUMNS else column.replace("_", " ")

    @property
    def _short_name(self) -> str:
        return self.report.config["report"]["outcome"] or self._column_name or "outcome"

    def _append_unit(self, label: str) -> str:
        return f"{label} ({self.unit})" if self.unit else label

    def _derive_name(self) -> str:
        return self._column_name or f"the outcome in column {quote_name(self.config['column'])}"

    def define_outcome(self) -> str:
        """Return the sentences of the Methods that define the outcome."""
        unit = f", in {self.unit}" if self.unit else ""
        return f"The outcome was the variable {quote_name(self.config['column'])}{unit}."

    def describe_output(self) -> str:
        """Return what a model outputs, as a noun phrase."""
        return "a predicted value of the outcome"

    def describe_counts(self, row: Mapping[Any, Any]) -> str:
        """Return the outcome's counts in a row of table1.tsv, such as "4 cases, 5 controls"."""
        return ""

    def annotate_metrics(self) -> str:
        """Return the footnote of the table of further metrics."""
        return ""

    def describe_metrics(self) -> Iterator[str]:
        """Yield the sentences of the Methods on the measures of performance."""
        nouns = [item.noun for item in self.report.evaluator.table_metrics]
        yield f"We report the {join_words(nouns)}."
