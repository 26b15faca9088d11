import pandas as pd
from browser import open_page
from report_inputs import CATEGORY_NAMES, PROVENANCE, build_report, replace_tables

from biomm.evaluation import get_evaluator
from biomm.evaluation.base import Metric
from biomm.evaluation.continuous import ContinuousEvaluator
from biomm.report.page import render_page, write_report


class ConcordanceEvaluator(ContinuousEvaluator):
    """An evaluator none of whose metrics the report has seen."""

    discrimination_metric = Metric("c", "C-index", "C-index", null_value=0.5, has_interval=True)
    adjusted_metric = Metric("c2", "Adjusted C", "adjusted C", null_value=0.5, has_interval=True)
    training_metric = Metric("oob_c", "Out-of-bag C", "out-of-bag C", null_value=0.5)
    error_metric = Metric("brier", "Brier score", "Brier score")
    baseline_comparison = discrimination_metric
    table_metrics = (discrimination_metric, adjusted_metric, error_metric)
    category_metrics = (training_metric,)


def test_write_report_follows_an_unregistered_evaluator(tmp_path):
    evaluator = ConcordanceEvaluator()
    report = build_report(evaluator)
    report = replace_tables(report, **dict.fromkeys(["components", "profiles"], pd.DataFrame()))
    write_report(report, PROVENANCE, tmp_path / "report.html", tmp_path / "figures")
    names = {"performance", "scores", "learning_curve", "categories", "overlap", "timing"}
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"{name}.{suffix}" for name in names for suffix in ("svg", "png", "tsv")
    }
    html = (tmp_path / "report.html").read_text()
    assert all(f'id="figure-{name}"' in html for name in names)
    assert all(f"<th>{metric.label}</th>" in html for metric in evaluator.table_metrics)
    assert f"does not reach {evaluator.discrimination_metric.noun_phrase} of 0.8" in html


def test_render_page_category_table_is_interactive(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(render_page(build_report(get_evaluator("continuous")), PROVENANCE, {}))
    with open_page(path) as page:
        names = page.locator("#category-table > tbody > tr > td:nth-child(2)")
        assert names.all_inner_texts() == CATEGORY_NAMES
        assert page.locator("img").count() == 0
        page.get_by_role("button", name="Features").click()
        assert names.all_inner_texts() == [CATEGORY_NAMES[index] for index in (1, 2, 0)]
        page.check("#distinct")
        assert names.count() == 2
        page.fill("#search", "ZINC")
        names.click()
        assert "G1" in page.locator("tr.detail").inner_text()
        assert page.locator("#contributions tr").count() == len(CATEGORY_NAMES)


def test_render_page_without_test_outcomes_or_categories():
    report = build_report(get_evaluator("binary"), adjust={})
    report = replace_tables(
        report,
        metrics=report["metrics"][["method", "learner", "cohort", "tested_by", "remark"]].assign(
            significant=False
        ),
        **{name: report[name][:0] for name in ("categories", "profiles", "learning_curve")},
    )
    html = render_page(report, PROVENANCE, {})
    assert "<h2>Not evaluated</h2>" in html
    assert "No method of this study uses the categories." in html


def test_render_page_shows_the_audit_metrics():
    report = build_report(get_evaluator("binary"))
    counts = dict.fromkeys(["levels", "one_class_levels", "explained", "p_value"], 1)
    batches = pd.DataFrame([{"cohort": "b", "batch": "slide", "flagged": False} | counts])
    html = render_page(replace_tables(report, batches=batches), PROVENANCE, {})
    for metric in (report.evaluator.within_batch_metric, report.evaluator.reestimated_metric):
        assert html.count(f"<th>{metric.label}</th>") == 1


def test_render_page_shows_published_errors():
    published = {"published": {"biomm": {"forest": 0.25}}}
    report = build_report(get_evaluator("binary"), evaluate=published)
    table2 = report["metrics"].query("method == 'biomm'").assign(published_biomm_error=0.25)
    html = render_page(replace_tables(report, table2=table2), PROVENANCE, {})
    assert "<th>Published: BioMM</th>" in html
    assert "<td>0.250</td>" in html
