"""The first screen's answer on the categories."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.report.data import ReportData
from biomm.report.formatting import format_quantity, join_words
from biomm.report.summary_item import SummaryItem

QUESTION = "Which gene sets carry the signal?"
LISTED_CATEGORY_COUNT = 3
MAX_SPECIFIC_REPLICATION = 0.5  # of the categories; if more replicate, that singles out none
CRITERION = f"in the competitive test (family-wise p ≤ {SIGNIFICANCE_LEVEL})"


def _select_distinct(categories: pd.DataFrame) -> pd.DataFrame:
    """Drop the near-copies of other rows of `categories`."""
    return categories[~categories["overlaps"].isin(categories["category"])]


def _select_enriched(report: ReportData) -> pd.DataFrame:
    competitive = report["competitive"]
    enriched_ids = competitive["category"][competitive["family_p_value"] <= SIGNIFICANCE_LEVEL]
    ranked = report.select_rows("categories")
    return _select_distinct(ranked[ranked["category"].isin(enriched_ids)])


def _list_names(listed: dict[str, pd.DataFrame]) -> str:
    """List the categories once, each with the classes for which it is listed."""
    classes_by_name: dict[str, list[str]] = defaultdict(list)
    for class_name, rows in listed.items():
        for name in rows["name"]:
            classes_by_name[name] += [class_name] if class_name else []
    return "; ".join(
        f"{name} ({'classes' if classes[1:] else 'class'} {join_words(classes)})"
        if classes
        else name
        for name, classes in classes_by_name.items()
    )


def _find_replicated(report: ReportData) -> pd.Series:
    """Return, by category ID, whether it replicates in any test cohort that could test it."""
    replication = report.select_rows("replication").reindex(columns=["category", "fdr"]).dropna()
    return (replication["fdr"] <= SIGNIFICANCE_LEVEL).groupby(replication["category"]).any()


def describe_widespread_replication(report: ReportData) -> str:
    """Return a sentence if most categories replicate, and otherwise an empty string."""
    is_replicated = _find_replicated(report)
    if is_replicated.sum() <= max(
        MAX_SPECIFIC_REPLICATION * len(is_replicated), LISTED_CATEGORY_COUNT
    ):
        return ""
    subject = "All" if is_replicated.all() else f"{is_replicated.sum():,} of the"
    return (
        f"{subject} {len(is_replicated):,} categories predict the outcome in "
        f"a {report.evaluation_role} cohort, so replication is not specific to any of them."
    )


def _describe_replication(report: ReportData, listed: dict[str, pd.DataFrame]) -> Iterator[str]:
    if sentence := describe_widespread_replication(report):
        yield sentence
    elif not _find_replicated(report).empty:
        is_replicated = pd.concat(
            _find_replicated(report.class_views[name]).reindex(rows["category"], fill_value=False)
            for name, rows in listed.items()
        )
        yield (
            f"Replicated in a {report.evaluation_role} cohort: {is_replicated.sum()} of "
            f"{len(is_replicated)}."
        )


def _describe_single_genes(report: ReportData, listed: dict[str, pd.DataFrame]) -> Iterator[str]:
    """Yield a sentence if any of the `listed` categories rests on one gene."""
    selected = {}
    for name, rows in listed.items():
        competitive = report.class_views[name]["competitive"]
        single_gene_ids = competitive["category"][competitive["single_gene"].eq(True)]
        selected[name] = rows[rows["category"].isin(single_gene_ids)]
    if names := _list_names(selected):
        yield f"Driven by a single gene: {names}."


def summarize_categories(report: ReportData, is_significant: bool) -> SummaryItem | None:
    """Return None if the primary predictor uses no categories."""
    if report.select_rows("categories").empty:
        return None
    if not is_significant:
        detail = "Without a significant prediction, the ranking of the categories may be noise."
        return SummaryItem(QUESTION, "None identified", detail, "null")
    if batches := report.get_flagged_batches(report.training_name):
        detail = (
            f"The categories are ranked in {report.training_phrase}, where the outcome is "
            f"associated with {join_words(batches)}. The ranking may reflect batch effects."
        )
        return SummaryItem(QUESTION, "Inconclusive", detail, "warning")

    views = report.class_views
    count = max(1, LISTED_CATEGORY_COUNT // len(views))
    listed = {
        name: _select_distinct(view.select_rows("categories"))[:count]
        for name, view in views.items()
    }
    ranking = f"Highest-ranked, for exploration only: {_list_names(listed)}."
    if report["competitive"].empty:
        opening = f"The competitive test was turned off (competitive.groupings: 0). {ranking}"
        item = SummaryItem(QUESTION, "Not tested", opening)
    else:
        enriched = {name: _select_enriched(view) for name, view in views.items()}
        opening = f"No category is enriched {CRITERION}. {ranking}"
        item = SummaryItem(QUESTION, "No enriched category", opening, "null")
        if enriched_count := pd.concat(enriched.values())["category"].nunique():
            listed = {name: rows[:count] for name, rows in enriched.items()}
            is_complete = all(len(rows) <= count for rows in enriched.values())
            item = SummaryItem(
                QUESTION,
                format_quantity(enriched_count, "enriched category", "enriched categories"),
                f"{'Enriched' if is_complete else 'The highest-ranked of those enriched'} "
                f"{CRITERION}: {_list_names(listed)}.",
                "positive",
            )
    sentences = list(_describe_replication(report, listed))
    if item.status == "positive":
        sentences += _describe_single_genes(report, listed)
    return item._replace(detail=" ".join([item.detail, *sentences]))
