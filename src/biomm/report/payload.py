"""The JSON data behind the page's interactive tables."""

import json
from itertools import product
from typing import Any, Literal, NamedTuple

import pandas as pd

from biomm.methods import Predictor
from biomm.report.category_summary import describe_widespread_replication
from biomm.report.data import ReportData
from biomm.report.formatting import remove_macro_prefix

MAX_PROFILE_COUNT = 20_000
DRIVER_COLUMNS = ["feature", "genes", "z", "share", "flagged"]


class Column(NamedTuple):
    heading: str
    format: Literal["text", "integer", "decimal", "p_value"]  # a key of FORMATTERS in report.js


def _serialize_rows(table: pd.DataFrame) -> list[list[Any]]:
    return json.loads(table.to_json(orient="values", double_precision=5))


def _build_category_columns(report: ReportData, predictor: Predictor) -> dict[Column, pd.Series]:
    """Return one predictor's columns. report.js relies on the first three, and on the last."""
    table = report.select_rows("categories", predictor).set_index("category", drop=False)
    columns = {
        Column("Rank", "integer"): table["rank"],
        Column("Category", "text"): table["name"],
        Column("ID", "text"): table["category"],
        Column("Genes", "integer"): table["n_genes"],
        Column("Features", "integer"): table["n_features"],
    }
    for metric in report.evaluator.category_metrics:
        columns[Column(metric.label, "decimal")] = table[metric.column]
    columns[Column("Importance", "decimal")] = table["importance"]
    if report.has_rows("competitive"):
        competitive = report["competitive"].set_index("category")
        columns[Column("Family-wise p", "p_value")] = competitive["family_p_value"]
        columns[Column("Single gene", "text")] = competitive["single_gene"].map({True: "yes"})
    metric = report.adjusted_metric
    cohorts = report["replication"]["cohort"].unique() if report.has_rows("replication") else []
    for cohort in cohorts:
        suffix = cohort if len(report.evaluated_cohorts) > 1 else "test"
        replication = report.select_rows("replication", predictor, cohort).set_index("category")
        columns[Column(f"{remove_macro_prefix(metric.label)}, {suffix}", "decimal")] = replication[
            metric.column
        ]
        columns[Column(f"FDR, {suffix}", "p_value")] = replication["fdr"]
    columns[Column("Overlaps rank", "integer")] = table["overlaps"].map(table["rank"])
    return {column: values.reindex(table.index) for column, values in columns.items()}


def build_explorer_payload(report: ReportData) -> dict[str, Any]:
    """Return the category table of each predictor and class, with the primary predictor first."""
    if not report.has_rows("categories"):
        return {"methods": []}
    columns: dict[Column, pd.Series] = {}
    methods = []
    for predictor, (class_name, view) in product(report.predictors, report.class_views.items()):
        if view.select_rows("categories", predictor).empty:
            continue
        columns = _build_category_columns(view, predictor)
        drivers = view.select_rows("drivers", predictor).groupby("category")[DRIVER_COLUMNS]
        methods.append(
            {
                "title": predictor.title + (f": class {class_name}" if class_name else ""),
                "rows": _serialize_rows(pd.concat(columns.values(), axis=1, ignore_index=True)),
                "drivers": {category: _serialize_rows(rows) for category, rows in drivers},
            }
        )
    return {
        "columns": [column._asdict() for column in columns],
        "methods": methods,
        "replication_note": describe_widespread_replication(report),
        "genes": report["genes"].groupby("category")["symbol"].agg(", ".join).to_dict(),
    }


def build_profile_payload(report: ReportData) -> dict[str, Any]:
    """Return each sample's cohort, ID and score, followed by the categories' contributions."""
    # With several classes, the contributions are to one class, and not to `score`.
    has_score = report.has_rows("profiles") and not report.presentation.class_names
    if not has_score or report["profiles"]["contribution"].isna().all():
        return {"categories": [], "samples": []}
    profiles = report["profiles"].dropna(subset="contribution")
    keys = ["cohort", "sample"]
    category_ids = list(profiles["category"].unique())
    contributions = profiles.pivot(index=keys, columns="category", values="contribution")
    scores = report.select_rows("predictions").set_index(keys)[["score"]]
    table = scores.join(contributions[category_ids].round(3), how="inner").reset_index()
    return {
        "categories": list(report.category_names[category_ids]),
        "samples": _serialize_rows(table[:MAX_PROFILE_COUNT]),
    }
