"""The report's words and figures for several classes."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from biomm.report.formatting import format_count, join_words, quote_name
from biomm.report.presentation.base import OutcomePresentation

CLASS_COUNT_PREFIX = "class_"  # in table1.tsv


class MulticlassPresentation(OutcomePresentation):
    figures: ClassVar = {
        "roc": "classification:plot_class_roc_curves",
        "covariates": "data:plot_covariate_balance",
    }
    summary_columns = ("balanced_accuracy",)
    regression_name = "logistic regression of each class against the rest"
    feature_effect = (
        "the mean difference in the feature between its most distinct class and all others; the "
        "p-value is that of an F-test over all classes"
    )
    adjusted_definition = (
        "The balanced macro AUC is the mean over the classes of the one-versus-rest AUC under "
        "overlap weights (Li et al. 2018), which give a class and the rest the same covariate "
        "means."
    )
    permutation_citation = "Berrett et al. 2020"
    bounds_scope = "The bounds apply to each class against the rest."
    group_labels = ("Other classes", "The class")
    has_classes = True

    @property
    def class_names(self) -> list[str]:
        columns = self.report["table1"].filter(regex=f"^{CLASS_COUNT_PREFIX}").columns
        return [column.removeprefix(CLASS_COUNT_PREFIX) for column in columns]

    @property
    def class_labels(self) -> Mapping[int, str]:
        return {index: f"Class {name}" for index, name in enumerate(self.class_names)}

    @property
    def score_label(self) -> str:
        return "Probability of the predicted class"

    def _derive_name(self) -> str:
        return f"{self._column_name or 'class membership'} ({len(self.config['classes'])} classes)"

    def define_outcome(self) -> str:
        return (
            f"The outcome was the variable {quote_name(self.config['column'])}, with the classes "
            f"{join_words(self.class_names)}. Each class was modeled against the rest, and the "
            "probabilities were normalized to sum to one."
        )

    def describe_output(self) -> str:
        return "a probability for each class; the predicted class is the most probable one"

    def describe_counts(self, row: Mapping[Any, Any]) -> str:
        return ", ".join(
            f"{format_count(row[CLASS_COUNT_PREFIX + name])} in class {name}"
            for name in self.class_names
        )

    def annotate_metrics(self) -> str:
        return (
            "The macro AUC is the mean of the classes' one-versus-rest AUCs, and the balanced "
            "accuracy the mean of their sensitivities, "
            f"which is 1/{len(self.class_names)} by chance."
        )

    def describe_metrics(self) -> Iterator[str]:
        yield (
            "Discrimination was measured by each class's one-versus-rest area under the ROC curve "
            "(AUC; DeLong et al. 1988) and by their unweighted mean, the macro AUC. The confusion "
            "matrix, the error rate and the balanced accuracy (the mean sensitivity over the "
            "classes) assign each sample to its most probable class."
        )
