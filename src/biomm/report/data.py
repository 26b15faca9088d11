"""A study's result tables, with the selections that all parts of the report share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from biomm.evaluation.base import Evaluator, Metric
from biomm.methods import METHODS, Predictor
from biomm.report.formatting import Row, is_missing, join_words, quote_name
from biomm.report.presentation import create_presentation
from biomm.report.presentation.base import OutcomePresentation

CLASS_COLUMN = "class"
LEVEL_UNKNOWN_CODE = "level_unknown"
# By the column `tested_by` of metrics.tsv.
EVALUATION_PHRASES = {
    "test cohort": "the test cohort {name}",
    "held-out cohort": "the held-out cohort {name}",
    "cross-validation": "cross-validation of {name}",
}


def get_predictor(row: Row) -> Predictor:
    return Predictor(row["method"], row["learner"])


@dataclass(frozen=True, eq=False)
class ReportData:
    """The input of the summary, the figures and the page.

    Attributes
    ----------
    tables : mapping of str to DataFrame
        By the stem of the result file. `report[name]` returns one. A study without training lacks
        those of the categories, the features and the sample size.
    config : mapping
        The effective config, as provenance.json records it.
    evaluator : Evaluator
    primary_predictor : Predictor
        The one that the summary describes. It follows from the config, never from a result.
    simulated : bool
    """

    tables: Mapping[str, pd.DataFrame]
    config: Mapping[str, Any]
    evaluator: Evaluator
    primary_predictor: Predictor
    simulated: bool = False

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    @property
    def has_covariates(self) -> bool:
        return bool(self.config["adjust"]["covariates"])

    @cached_property
    def presentation(self) -> OutcomePresentation:
        return create_presentation(self)

    @property
    def training_cohorts(self) -> list[str]:
        """Empty in a study of external scores alone."""
        train = self.config["train"]
        return [train] if isinstance(train, str) else list(train or [])

    @property
    def training_name(self) -> str:
        """The name of the pooled training cohorts in the tables."""
        return "+".join(self.training_cohorts)

    @property
    def training_phrase(self) -> str:
        noun = "pooled training cohorts" if len(self.training_cohorts) > 1 else "training cohort"
        return f"the {noun} {join_words(map(quote_name, self.training_cohorts))}"

    @property
    def holds_out_cohorts(self) -> bool:
        return self.config["cross_validation"]["leave_cohort_out"]

    @property
    def evaluation_role(self) -> str:
        """The word for the evaluated cohorts, as in "a test cohort"."""
        return "held-out" if self.holds_out_cohorts else "test"

    @property
    def is_cross_validated(self) -> bool:
        has_test_cohort = len(self.config["cohorts"]) > len(self.training_cohorts)
        return not (has_test_cohort or self.holds_out_cohorts)

    @property
    def permutation_count(self) -> int:
        """That behind `p_value`, which is analytic if there are none."""
        if self.is_cross_validated:
            return self.config["cross_validation"]["refits"]
        return self.config["evaluate"]["permutations"]

    @property
    def adjusted_metric(self) -> Metric:
        """The evaluator's, under the name of the unadjusted metric if there are no covariates."""
        adjusted = self.evaluator.adjusted_metric
        if self.has_covariates:
            return adjusted
        return replace(self.evaluator.discrimination_metric, column=adjusted.column)

    @cached_property
    def predictors(self) -> list[Predictor]:
        """In the order of all tables and figures: the primary one, then by priority."""
        return sorted(
            dict.fromkeys(map(get_predictor, self.get_records("metrics"))),
            key=lambda item: (item != self.primary_predictor, METHODS[item.method].priority),
        )

    @cached_property
    def evaluated_cohorts(self) -> list[str]:
        """The cohorts that have metrics."""
        columns = ["cohort", self.evaluator.discrimination_metric.column]
        return list(self["metrics"].reindex(columns=columns).dropna()["cohort"].unique())

    @property
    def category_names(self) -> pd.Series:
        """By category ID, in the primary predictor's rank order."""
        rows = self.select_rows("categories").drop_duplicates("category")
        return rows.set_index("category")["name"]

    @cached_property
    def class_views(self) -> dict[str, ReportData]:
        """By class, the report with that class's rows alone. A single output has the key ""."""
        tables = {name: table for name, table in self.tables.items() if CLASS_COLUMN in table}
        if not (tables and self.presentation.class_names):
            return {"": self}
        views = {}
        for class_name in self.presentation.class_names:
            rows = {
                name: table[table[CLASS_COLUMN] == class_name] for name, table in tables.items()
            }
            views[class_name] = replace(self, tables={**self.tables, **rows})
        return views

    def has_rows(self, name: str) -> bool:
        return name in self.tables and not self[name].empty

    def get_records(self, name: str) -> list[dict[Any, Any]]:
        return self[name].to_dict("records") if self.has_rows(name) else []

    def get_ordered_records(self, name: str) -> list[dict[Any, Any]]:
        """Return the rows of a table by predictor, in the order of `predictors`."""
        return sorted(
            self.get_records(name), key=lambda row: self.predictors.index(get_predictor(row))
        )

    def get_scope(self, scope: str) -> Row:
        """Return a row of the feasibility table, with the counts `n` and `features`."""
        return next(row for row in self.get_records("feasibility") if row["scope"] == scope)

    def select_rows(
        self, name: str, predictor: Predictor | None = None, cohort: str | None = None
    ) -> pd.DataFrame:
        """Return the rows of one predictor, by default the primary one."""
        table = self.tables.get(name, pd.DataFrame())
        if table.empty:
            return table
        method, learner = predictor or self.primary_predictor
        is_selected = (table["method"] == method) & (table["learner"] == learner)
        if cohort is not None:
            is_selected &= table["cohort"] == cohort
        return table[is_selected]

    def select_predictions(self, predictor: Predictor | None = None) -> pd.DataFrame:
        """Return one predictor's predictions, with pooled samples under their own cohort."""
        rows = self.select_rows("predictions", predictor)
        if "member" in rows:
            return rows.assign(cohort=rows["member"].fillna(rows["cohort"]))
        return rows

    def select_flagged(self, name: str) -> pd.DataFrame:
        return self[name][self[name]["flagged"].eq(True)]

    def get_flagged_batches(self, cohort: str) -> list[str]:
        """Return the batch variables that are associated with the outcome in `cohort`."""
        return self.list_batches(cohort, self.select_flagged("batches"))

    def list_batches(self, cohort: str, batches: pd.DataFrame) -> list[str]:
        """Return the variables in `batches` of `cohort`, or of its members if it is the pool."""
        names = self.training_cohorts if cohort == self.training_name else [cohort]
        return list(batches["batch"][batches["cohort"].isin(names)].unique())

    def describe_evaluation(self, cohort: str) -> str:
        """Return a phrase such as "the test cohort “b”"."""
        phrase = EVALUATION_PHRASES[self.get_metrics_row(cohort)["tested_by"]]
        names = self.training_cohorts if cohort == self.training_name else [cohort]
        return phrase.format(name=join_words(map(quote_name, names)))

    def is_calibrated(self, predictor: Predictor) -> bool:
        """Return whether its scores are on the outcome's scale, as an external one may not be."""
        column = self.evaluator.error_metric.column
        rows = self.select_rows("metrics", predictor).to_dict("records")
        return not all(is_missing(row.get(column)) for row in rows)

    def is_level_unknown(self, cohort: str) -> bool:
        return bool(self.count_qc_records(LEVEL_UNKNOWN_CODE, cohort))

    def get_metrics_row(self, cohort: str, predictor: Predictor | None = None) -> Row:
        (row,) = self.select_rows("metrics", predictor, cohort).to_dict("records")
        return row

    def list_audit_metrics(self, cohort: str) -> list[Metric]:
        """Return those of the within-batch and re-estimated metrics that `cohort` has."""
        rows = self["metrics"][self["metrics"]["cohort"] == cohort]
        metrics = [self.evaluator.within_batch_metric, self.evaluator.reestimated_metric]
        return [metric for metric in metrics if metric.column in rows.dropna(axis=1, how="all")]

    def count_qc_records(self, code: str, cohort: str | None = None) -> int:
        notes = self["notes"]
        is_selected = notes["code"] == code
        if cohort is not None:
            is_selected &= notes["cohort"] == cohort
        return int(is_selected.sum())
