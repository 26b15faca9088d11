"""Fill in the TRIPOD+AI checklist from a run, and mark what only the author can supply."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from importlib.resources import files

import pandas as pd
import yaml

from biomm.report.cohort_summary import summarize_cohort
from biomm.report.data import ReportData
from biomm.report.formatting import capitalize_first, format_quantity, join_words
from biomm.report.meta_summary import describe_pooled_estimate
from biomm.report.methods_text import design, evaluation, join_sentences, models
from biomm.report.sample_size_text import describe_required_size
from biomm.report.summary import build_summary, build_warnings, format_title

COLUMNS = ["item", "section", "topic", "requirement", "status", "from_run", "for_author"]
DEVELOPMENT_ITEMS = {"9a", "12a", "12b", "12c", "15", "22", "27a", "27b"}
EXTERNAL_EVALUATION_ITEMS = {"16", "20c"}
SAVED_METHOD = "stacked"  # the one that model.npz holds

type Entries = dict[str, Iterable[str]]  # by item, the sentences that the run supplies


class Status(StrEnum):
    FILLED = "filled in"
    PARTIAL = "author to complete"
    AUTHOR = "author to supply"
    NOT_APPLICABLE = "not applicable"


def _describe_exclusions(report: ReportData) -> Iterator[str]:
    notes = report["notes"]
    count = int(((notes["kind"] == "sample") & (notes["action"] == "dropped")).sum())
    if count:
        yield f"Quality control excluded {format_quantity(count, 'sample')} (notes.tsv)."
    else:
        yield "Quality control excluded no sample."


def _describe_subsets(report: ReportData) -> Iterator[str]:
    if report.has_rows("subsets"):
        names = join_words(report["subsets"]["column"].unique())
        yield f"Performance was also estimated within the levels of {names} (subsets.tsv)."


def _describe_results(report: ReportData) -> Iterator[str]:
    for cohort in report.evaluated_cohorts:
        performance, significance, *_ = summarize_cohort(report, cohort)
        evaluation_phrase = capitalize_first(report.describe_evaluation(cohort))
        yield f"{evaluation_phrase}. {performance.detail} {significance.detail}"


def _fill_methods(report: ReportData, version: str) -> Entries:
    presentation = report.presentation
    prediction = f"Predictions were computed by biomm {version} (predictions.tsv)."
    output = f"The output is {presentation.describe_output()}."
    return {
        "5a": design.describe_cohorts(report),
        "7": [*design.describe_adjustment(report), "notes.tsv lists each quality check."],
        "8a": [presentation.define_outcome()],
        "9a": [*design.describe_features(report), *design.describe_categories(report)],
        "10": [describe_required_size(report)] if report.training_cohorts else [],
        "11": design.describe_missing_data(report),
        "12a": [*design.describe_cohorts(report), *design.describe_splits(report)],
        "12b": [*design.describe_adjustment(report)] or ["Features were used untransformed."],
        "12c": models.describe_models(report),
        "12d": [*evaluation.describe_heterogeneity(report)]
        or ["Heterogeneity among clusters was not quantified."],
        "12e": evaluation.describe_performance(report),
        "12f": ["No model was updated or recalibrated with the outcomes of the evaluation data."],
        "12g": [prediction],
        "13": ["Classes were not resampled to equal size.", *models.describe_balancing(report)],
        "14": _describe_subsets(report),
        "15": [output, *evaluation.describe_thresholds(report)],
        "16": ["table1.tsv compares the cohorts' outcomes and any recorded age and sex."],
        "18e": ["provenance.json has each input file's name and SHA-256 checksum."],
        "18f": [f"config.yaml reproduces the analysis with biomm {version}."],
    }


def _fill_results(report: ReportData) -> Entries:
    subject = "Development of a model" if report.training_cohorts else "Evaluation of scores"
    validation = "internal" if report.is_cross_validated else "external"
    if report.holds_out_cohorts:
        validation = "internal-external"
    pooled = describe_pooled_estimate(report, report.evaluator.discrimination_metric)
    entries: Entries = {
        "1": [f"{format_title(report)}."],
        "2": [f"{item.question} {item.answer}." for item in build_summary(report)],
        "4": [f"{subject} for {report.presentation.name}, with {validation} validation."],
        "20a": [*design.describe_cohorts(report), *_describe_exclusions(report)],
        "20b": ["See “Cohort characteristics” in the report (table1.tsv)."],
        "20c": ["See “Cohort characteristics” in the report (table1.tsv)."],
        "21": design.describe_cohorts(report),
        "23a": [*_describe_results(report), *_describe_subsets(report)],
        "23b": [pooled or "Heterogeneity among clusters was not examined."],
        "26": build_warnings(report),
    }
    if SAVED_METHOD in report.config["methods"]:
        entries["22"] = [
            "model.npz holds the stacked model. `biomm predict` applies it, and `biomm export` "
            "writes its weights."
        ]
        entries["27a"] = ["`biomm predict` imputes missing features, and reports their number."]
    return entries


def _list_inapplicable_items(report: ReportData) -> set[str]:
    items = {"24"}  # no model is updated
    if not report.training_cohorts:
        items |= DEVELOPMENT_ITEMS
    if report.is_cross_validated:
        items |= EXTERNAL_EVALUATION_ITEMS
    if not report.presentation.has_classes:
        items.add("13")
    return items


def build_checklist(report: ReportData, version: str) -> pd.DataFrame:
    """Return tripod.tsv: a row for each of the 52 items and sub-items."""
    sections = yaml.safe_load(files("biomm.report").joinpath("tripod.yaml").read_bytes())
    entries = _fill_methods(report, version) | _fill_results(report)
    if not report.training_cohorts:
        del entries["16"], entries["20c"]  # the development data are the publication's
    inapplicable_items = _list_inapplicable_items(report)
    rows = []
    for section, items in sections.items():
        for item, (topic, requirement, *additions) in items.items():
            text = join_sentences(entries.get(item, ()))
            if item in inapplicable_items:
                fields = [Status.NOT_APPLICABLE, "", ""]
            elif not text:
                fields = [Status.AUTHOR, "", ""]
            else:
                fields = [Status.PARTIAL if additions else Status.FILLED, text, "".join(additions)]
            rows.append([item, section, topic, requirement, *map(str, fields)])
    return pd.DataFrame(rows, columns=COLUMNS)
