"""The report of each outcome type, from the tables of a small simulated study."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browser import open_page
from matplotlib.colors import to_hex
from report_inputs import PROVENANCE, replace_tables
from simulated_reports import OUTCOME_CONFIGS, OUTCOME_PARAMS, simulate_report
from sklearn.metrics import auc

from biomm.evaluation import EVALUATORS
from biomm.methods import Predictor
from biomm.methods.base import REMARK_SEPARATOR
from biomm.report.data import ReportData
from biomm.report.figures.biology import plot_category_overlap
from biomm.report.figures.classification import plot_class_roc_curves
from biomm.report.figures.features import plot_quantiles
from biomm.report.figures.prediction import plot_forest
from biomm.report.figures.styles import METHOD_COLORS
from biomm.report.figures.survival import plot_kaplan_meier
from biomm.report.page import iter_plots, render_page, write_report
from biomm.report.presentation import PRESENTATIONS
from biomm.report.summary import format_title

COMMON_FIGURES = {
    "performance",
    "covariates",
    "components",
    "learning_curve",
    "categories",
    "overlap",
    "manhattan",
    "qq",
    "stability",
    "heat_map",
    "timing",
}
TYPE_FIGURES = {
    "binary": {"roc", "precision_recall", "scores", "calibration", "decision_curve"},
    "continuous": {"scores"},
    "multiclass": {"roc", "confusion"},
    "survival": {"kaplan_meier", "calibration", "decision_curve"},
}
TYPE_TERMS = {
    "binary": ["case status (label = 1)", "Brier score", "Maximum Youden index", "odds ratio"],
    "continuous": ["Prediction of bone density", "RMSE", "MAE"],
    "multiclass": ["grade (3 classes)", "Balanced accuracy", "class <b>mid</b>"],
    "survival": ["time to event (died = 1)", "C-index", "Uno", "hazard ratio", "Median follow-up"],
}
BINARY_TERMS = r"\bcases\b|\band controls\b|log-odds|odds ratio|Nagelkerke|\bAUC\b|logistic"
FOREIGN_TERMS = {
    "binary": r"RMSE|C-index|hazard|censor|macro",
    "continuous": rf"{BINARY_TERMS}|(?<!wise )error rate|sensitivity|Bayes|C-index|hazard",
    "multiclass": r"\bcases\b|\band controls\b|RMSE|C-index|hazard",
    "survival": rf"{BINARY_TERMS}|RMSE",
}
UNFORMATTED_VALUE = r"\b(?:nan|NaN|None(?![: ])|undefined|inf|null(?! tests))\b|<NA>"
NONSTANDARD_TERMS = r"typical error|luck|likeness|stands? out|beats? chance|\bblend\b|\(s\)"
SEVERAL_COHORTS = ("train", "north", "south", "west")


def read_text(report):
    """Return the page's text, without its scripts and styles."""
    html = re.sub(r"(?s)<(script|style).*?</\1>", "", render_page(report, PROVENANCE, {}))
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def test_every_outcome_type_is_covered():
    assert OUTCOME_CONFIGS.keys() == EVALUATORS.keys() == PRESENTATIONS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("outcome_name", OUTCOME_CONFIGS)
def test_report_in_the_browser(tmp_path, outcome_name):
    report = simulate_report(outcome_name)
    write_report(report, PROVENANCE, tmp_path / "report.html", tmp_path / "figures")
    with open_page(tmp_path / "report.html") as page:
        page.evaluate("document.querySelectorAll('details').forEach((item) => item.open = true)")
        loaded = page.evaluate(
            "[...document.images].filter((image) => image.naturalWidth)"
            ".map((image) => image.parentElement.id.replace('figure-', ''))"
        )
        assert set(loaded) == COMMON_FIGURES | TYPE_FIGURES[outcome_name]
        assert page.locator(".answer h2").nth(1).inner_text() == "Yes"
        text = page.locator("main").inner_text()
        assert [term for term in TYPE_TERMS[outcome_name] if term not in text] == []
        assert re.findall(FOREIGN_TERMS[outcome_name], text) == []
        assert re.findall(UNFORMATTED_VALUE, text) == []
        assert page.locator("main b").count() == 0  # a class name is markup
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        links = page.locator("a").evaluate_all("(links) => links.map((link) => link.hash)")
        assert [link for link in links if not page.locator(link).count()] == []
        for index, view in enumerate(report.class_views.values()):
            page.select_option("#method", index=index)
            names = page.locator("#category-table > tbody > tr > td:nth-child(2)")
            assert names.all_inner_texts() == list(view.select_rows("categories")["name"])


@pytest.mark.parametrize("outcome_name", OUTCOME_PARAMS)
def test_text_uses_the_standard_terms_of_its_outcome_type(outcome_name):
    text = read_text(simulate_report(outcome_name))
    assert re.findall(f"{FOREIGN_TERMS[outcome_name]}|{NONSTANDARD_TERMS}", text) == []
    assert "90 samples from the training cohort “train”" in text
    assert "in the test cohort “new”? Not evaluated" in text
    has_bounds = "Lower bound (necessary)" in text
    assert has_bounds == (outcome_name != "continuous")
    assert ("answer a different question" in text) == has_bounds


@pytest.mark.slow
def test_the_config_names_the_outcome_and_its_unit():
    report = simulate_report("survival")
    wording = {"outcome": "overall survival", "unit": "months"}
    report = replace(report, config=report.config | {"report": wording})
    assert format_title(report) == "Prediction of overall survival"
    horizon = report["metrics"]["horizon"].iloc[0]
    assert f"horizon was {horizon:g} months" in read_text(report)


def test_a_test_that_was_off_is_reported_as_off():
    report = simulate_report("binary")
    report = replace_tables(report, **{x: report[x][:0] for x in ("competitive", "groupings")})
    settings = report.config["competitive"] | {"groupings": 0}
    text = read_text(replace(report, config=report.config | {"competitive": settings}))
    assert "Not tested: competitive.groupings is 0" in text
    assert "The categories were not tested for enrichment" in text
    assert not re.search("No enriched|Family-wise p|Westfall", text)


def test_a_color_stands_for_one_method_in_all_figures():
    report = simulate_report("binary")
    colors = defaultdict(set)  # by legend label
    plots = dict(iter_plots(report))
    for plot in plots.values():
        for axes in plot.figure.axes:
            for line in axes.lines:
                colors[line.get_label()].add(to_hex(line.get_color()))
    (axes,) = plots["performance"].figure.axes
    titles = [label.get_text() for label in axes.get_yticklabels()]
    for line in axes.lines:
        if len(line.get_ydata()) == 1:
            colors[titles[round(line.get_ydata()[0])]].add(to_hex(line.get_color()))
    expected = {item.title: {to_hex(METHOD_COLORS[item.method])} for item in report.predictors}
    assert {title: colors[title] for title in expected} == expected
    for label in ("Cases", "Controls", "Unweighted", "AUC", "Treat all", "Extrapolated"):
        assert colors[label]
        assert not colors[label] & set(map(to_hex, METHOD_COLORS.values()))


@pytest.mark.slow
def test_kaplan_meier_gives_the_numbers_at_risk():
    report = simulate_report("survival")
    (axes,) = plot_kaplan_meier(report).figure.axes
    totals = defaultdict(int)
    for annotation in axes.texts:
        if annotation.get_text().isdigit():
            totals[annotation.xy[0]] += int(annotation.get_text())
    times = report.select_predictions()["time"].dropna()
    assert totals == {tick: (times >= tick).sum() for tick in axes.get_xticks()}


@pytest.mark.slow
def test_class_roc_curves_enclose_the_tables_aucs():
    report = simulate_report("multiclass")
    curves = plot_class_roc_curves(report).source_data.groupby("class")
    actual = {name: auc(*rows.filter(like="rate").T.to_numpy()) for name, rows in curves}
    assert actual == pytest.approx(
        report.select_rows("classes").set_index("class")["auc"].to_dict()
    )


@pytest.mark.slow
def test_overlap_skips_categories_without_listed_genes():
    report = simulate_report("multiclass")
    top_id = report.category_names.index[0]
    genes = report["genes"][report["genes"]["category"] != top_id]
    drawn = plot_category_overlap(replace_tables(report, genes=genes)).source_data["category"]
    assert set(drawn) == set(plot_category_overlap(report).source_data["category"]) - {top_id}


def test_quantile_plot_of_uniform_p_values_is_the_diagonal():
    report = simulate_report("binary")
    count = len(report["associations"])
    p_values = np.random.default_rng(0).permutation(np.arange(1, count + 1)) / (count + 1)
    associations = report["associations"].assign(log10_p=-np.log10(p_values))
    table = plot_quantiles(replace_tables(report, associations=associations)).source_data
    np.testing.assert_allclose(table["observed"], table["expected"])
    assert table["expected"].between(table["expected_low"], table["expected_high"]).all()


@pytest.mark.slow
def test_several_cohorts_get_a_forest_plot_and_one_corrected_summary():
    report = simulate_report("continuous", SEVERAL_COHORTS)
    drawn = plot_forest(report).source_data.query("metric == 'r'")
    pooled = report.select_rows("meta_analysis").query("metric == 'r'")
    assert list(drawn["cohort"]) == [*SEVERAL_COHORTS[1:], "summary"]
    assert list(drawn["estimate"]) == [*report.select_rows("metrics")["r"], *pooled["estimate"]]
    text = read_text(report)
    for phrase in ("Yes, in 3 of 3 cohorts", "Bonferroni correction for 3 cohorts", "I² ="):
        assert phrase in text
    assert plot_forest(simulate_report("continuous")) is None


@pytest.mark.slow
def test_a_study_of_an_external_score_alone():
    trained = simulate_report("continuous")
    score = Predictor("external", "clock")
    tables = {
        name: trained.select_rows(name).assign(**score._asdict())
        for name in ("metrics", "predictions", "leaks")
    }
    tables["metrics"] = tables["metrics"].assign(rmse=np.nan, mae=np.nan, r2=np.nan, remark="")
    coverage = {"cohort": "test", "feature_count": 353, "present_count": 40, "scale": "betas"}
    coverage |= {"weight_coverage": 0.19, "min_sample_weight_coverage": 0.19, "imputation": "mean"}
    tables |= {
        "external_coverage": pd.DataFrame([score._asdict() | coverage]),
        "table1": trained["table1"].query("role == 'test'"),
        "batches": trained["batches"].query("cohort == 'test'"),
        "notes": trained["notes"],
        "timing": trained["timing"][:0],
    }
    config = trained.config | {"train": None, "methods": []}
    report = ReportData(tables, config, trained.evaluator, score)
    plots = dict(iter_plots(report))
    assert plots.keys() == {"performance", "scores"}
    assert plots["scores"].figure.axes[0].get_xlabel() == "Score"  # it is not calibrated
    text = read_text(report)
    assert "External validation of scores for bone density" in text
    assert "Cohort “test” has 40 of the 353 features of the score “clock”" in text
    assert not re.search("training cohort|Models were developed|learning curve|RMSE [0-9]", text)


@pytest.mark.slow
def test_remarks_name_their_class():
    report = simulate_report("multiclass")
    metrics = report["metrics"].assign(remark=REMARK_SEPARATOR.join(["a; b", "", "c; d"]))
    assert "Stacked, class high: c; d." in read_text(replace_tables(report, metrics=metrics))
