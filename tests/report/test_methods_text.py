import re

import pytest
from report_inputs import add_qc_code, build_report
from simulated_reports import OUTCOME_PARAMS, simulate_report

from biomm.evaluation import get_evaluator
from biomm.report.methods_text import build_methods_text
from biomm.report.references import find_references


def get_text(report):
    return " ".join(build_methods_text(report, "1.2.3").values())


def get_cited_authors(report):
    references = find_references(get_text(report))
    return {reference.split()[0] for reference in references}


@pytest.mark.parametrize(
    ("outcome_name", "expected"),
    [("binary", {"Berrett", "DeLong", "Li"}), ("continuous", {"Freedman"})],
)
def test_build_methods_text_cites_procedures_used(outcome_name, expected):
    report = build_report(get_evaluator(outcome_name))
    assert get_cited_authors(report) == expected | {"Breiman", "Chen", "Westfall", "Wolpert"}


def test_build_methods_text_finds_qc_records_by_code():
    report = build_report(get_evaluator("binary"))
    assert "Horvath" in get_cited_authors(add_qc_code(report, "age_from_clock"))
    assert "groups in training" in get_text(report)
    unbalanced = add_qc_code(report, "balancing_skipped")
    assert "groups in training" not in get_text(unbalanced)


@pytest.mark.parametrize(
    ("overrides", "code", "phrase"),
    [
        ({}, "counts_normalized", "counts per million"),
        ({}, "near_duplicates", "kept together near-duplicate samples"),
        (
            {"annotation": {"gene_sets": "sets.gmt", "drop_multi_locus_genes": True}},
            "",
            "haplotype",
        ),
        ({"adjust": {"keep_level": False}}, "", "was then restored"),
        ({"adjust": {}}, "", "added value"),
        (
            {"annotation": {"gene_sets": "sets.gmt", "feature_priors": "z.tsv"}},
            "",
            "External evidence",
        ),
    ],
)
def test_build_methods_text_follows_the_config_and_qc_records(overrides, code, phrase):
    evaluator = get_evaluator("binary")
    default_text = get_text(build_report(evaluator))
    text = get_text(add_qc_code(build_report(evaluator, **overrides), code))
    assert (phrase in text) != (phrase in default_text)


def test_build_methods_text_cross_validation_and_filter():
    report = build_report(
        get_evaluator("binary"),
        cohorts={"a": {"matrix": "a.tsv", "samples": "a.csv"}},
        group="family",
        stage1={"filter": {"p": 0.01, "top": 20}},
    )
    text = get_text(report)
    assert "5-fold cross-validation, repeated 2 times, grouped by family" in text
    assert "correlation test at p ≤ 0.01, keeping at most 20." in text
    assert "p-values came from" not in text


@pytest.mark.parametrize("outcome_name", OUTCOME_PARAMS)
def test_every_citation_has_a_reference(outcome_name):
    text = get_text(simulate_report(outcome_name))
    cited_years = set(re.findall(r"\b((?:19|20)\d\d)\)", text))
    assert cited_years == {re.search(r"\((\d{4})\)", item)[1] for item in find_references(text)}
