import numpy as np
import pandas as pd
import pytest
from report_inputs import PRIMARY, PROVENANCE, build_report, replace_tables

from biomm.evaluation import get_evaluator
from biomm.report.category_summary import summarize_categories
from biomm.report.page import render_page


@pytest.fixture(scope="module")
def report():
    return build_report(get_evaluator("binary"))


def summarize_tables(report, **tables):
    return summarize_categories(replace_tables(report, **tables), is_significant=True)


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        ([0.01, 0.01, 0.01], "2 enriched categories"),  # the third is a near-copy of the first
        ([0.5, 0.5, 0.01], "1 enriched category"),
        ([0.5, 0.5, 0.5], "No enriched category"),
    ],
)
def test_summarize_categories_counts_distinct_findings(report, p_values, expected):
    competitive = report["competitive"].assign(family_p_value=p_values)
    assert summarize_tables(report, competitive=competitive).answer == expected


def test_summarize_categories_without_the_test(report):
    item = summarize_tables(report, competitive=report["competitive"][:0])
    assert (item.answer, item.status) == ("Not tested", "neutral")
    assert item.detail.startswith("The competitive test was turned off")


def test_summarize_categories_lists_only_what_its_headline_counts(report):
    competitive = report["competitive"].assign(family_p_value=[0.5, 0.5, 0.01])
    detail = summarize_tables(report, competitive=competitive).detail
    assert "apoptosis" in detail
    assert "zinc" not in detail


def test_summarize_categories_names_none_with_a_training_batch(report):
    batches = pd.DataFrame({"cohort": ["a"], "batch": "slide", "flagged": True})
    item = summarize_tables(report, batches=batches)
    assert (item.answer, item.status) == ("Inconclusive", "warning")
    assert "zinc" not in item.detail


@pytest.mark.parametrize("p_value", [0.01, 0.5])
def test_summarize_categories_names_a_category_that_rests_on_one_gene(report, p_value):
    competitive = report["competitive"].assign(
        family_p_value=p_value, single_gene=[True, False, False]
    )
    detail = summarize_tables(report, competitive=competitive).detail
    assert detail.endswith("Driven by a single gene: zinc transport.") == (p_value < 0.05)


@pytest.mark.parametrize(
    ("replicated_count", "expected"),
    [(5, "Replicated in a test cohort: 1 of 1."), (19, "19 of the 20 categories predict")],
)
def test_report_says_when_most_categories_replicate(report, replicated_count, expected):
    replication = pd.DataFrame(
        {
            **PRIMARY._asdict(),
            "cohort": "b",
            "category": [f"c{index + 1}" for index in range(20)],
            report.adjusted_metric.column: 0.6,
            "fdr": np.where(np.arange(20) < replicated_count, 0.01, 0.5),
        }
    )
    assert expected in summarize_tables(report, replication=replication).detail
    page = render_page(replace_tables(report, replication=replication), PROVENANCE, {})
    has_note = f'<p class="warning-note">{expected}' in page
    assert has_note == (replicated_count == 19)


def test_report_gives_no_sample_size_at_chance_or_with_a_training_batch(report):
    curve = report["learning_curve"].assign(above_chance=False)
    batches = pd.DataFrame({"cohort": ["a"], "batch": "slide", "flagged": True}).assign(
        levels=4, one_class_levels=4, explained=1.0, p_value=0.001
    )
    for tables in ({"learning_curve": curve}, {"batches": batches}):
        page = render_page(replace_tables(report, **tables), PROVENANCE, {})
        assert "No sample size can be estimated" in page
    curve = report["learning_curve"].assign(within="slide")
    page = render_page(
        replace_tables(report, batches=batches, learning_curve=curve), PROVENANCE, {}
    )
    assert "No sample size can be estimated" not in page
    assert "within batches (slide)" in page
