"""The Methods on the study's design and on preprocessing."""

from collections.abc import Iterator, Mapping
from typing import Any

from biomm.report.data import ReportData
from biomm.report.formatting import (
    Row,
    format_count,
    format_percent,
    format_quantity,
    join_words,
    quote_name,
)

COVARIATE_DESCRIPTIONS = {
    "estimated_smoking": "a methylation score for smoking (Elliott et al. 2014)",
    "estimated_cells": "estimated blood cell proportions (Houseman et al. 2012)",
}


def describe_folds(section: Mapping[str, Any]) -> str:
    repeats = f", repeated {section['repeats']} times" if section["repeats"] > 1 else ""
    return f"{section['folds']}-fold cross-validation{repeats}"


def _describe_cohort(report: ReportData, row: Row) -> str:
    details = [f"n = {row['n']:,}"]
    if row["n"] > row["no_outcome"]:
        details.append(report.presentation.describe_counts(row))
    if row["no_outcome"]:
        details.append(f"{row['no_outcome']:,} without an outcome")
    return f"{quote_name(row['cohort'])} ({'; '.join(filter(None, details))})"


def _list_cohorts(report: ReportData, role: str) -> str:
    """Return a phrase such as "the cohorts “a” (n = 9) and “b” (n = 8)", or an empty string."""
    rows = [row for row in report.get_records("table1") if row["role"] == role]
    names = join_words(_describe_cohort(report, row) for row in rows)
    return names and f"the cohort{'s' if len(rows) > 1 else ''} {names}"


def describe_cohorts(report: ReportData) -> Iterator[str]:
    if report.simulated:
        yield "All data were simulated."
    if training := _list_cohorts(report, "train"):
        yield f"Models were developed in {training}."
    if test := _list_cohorts(report, "test"):
        yield f"{'They' if training else 'Published scores'} were evaluated in {test}."


def describe_splits(report: ReportData) -> Iterator[str]:
    config = report.config
    if len(report.training_cohorts) > 1:
        yield (
            "The training cohorts were pooled after separate adjustment and standardization, so "
            "that differences between cohorts could not predict the outcome."
        )
    if report.holds_out_cohorts:
        yield (
            "In internal-external cross-validation (Royston et al. 2004), each training cohort was "
            "held out in turn, and predicted by models fitted to the others."
        )
    if report.is_cross_validated:
        grouping = f", grouped by {config['group']}" if config["group"] else ""
        yield (
            f"Performance was estimated by {describe_folds(config['cross_validation'])}{grouping}, "
            "with the adjustment, feature selection and models fitted within each fold."
        )
    elif report.training_cohorts:
        yield "The outcomes of an evaluated cohort were not used to fit or select its models."
    groups = []
    if config["group"]:
        groups.append(f"samples of the same {config['group']}")
    if report.count_qc_records("near_duplicates"):
        groups.append("near-duplicate samples")
    if groups:
        yield (
            f"All folds and bootstrap samples kept together {join_words(groups)}, and variances "
            "were cluster-robust."
        )


def describe_features(report: ReportData) -> Iterator[str]:
    config = report.config
    if report.has_rows("feasibility"):
        features = "autosomal features" if config["annotation"]["positions"] else "features"
        if len(config["cohorts"]) > 1:
            features += " that all cohorts shared"
        if config["layers"]:
            features += f", including the layers {join_words(config['layers'])}"
        count = format_count(report.get_scope("all features")["features"])
        yield f"The candidate predictors were the {count} {features}."
    if report.count_qc_records("counts_normalized"):
        yield "Raw counts were normalized to log2(counts per million + 1)."


def describe_missing_data(report: ReportData) -> Iterator[str]:
    limits = report.config["missing"]
    yield f"Samples with over {format_percent(limits['per_sample'])} missing values were excluded."
    if report.training_cohorts:
        yield (
            f"Features with over {format_percent(limits['per_feature'])} missing values were "
            "excluded, and remaining missing values were imputed with the feature's cohort mean."
        )
    if report.has_rows("external_coverage"):
        yield "Missing features of an external score were imputed (external_coverage.tsv)."
    notes = report["notes"]
    is_imputed = (notes["kind"] == "sample") & (notes["action"] == "imputed")
    if is_imputed.sum() > report.count_qc_records("age_from_clock"):
        yield (
            "A missing covariate was set to the cohort's mean if numeric, and otherwise formed a "
            "level of its own."
        )
    if report.count_qc_records("age_from_clock"):
        yield "Missing ages were imputed with the epigenetic clock (Horvath 2013)."


def describe_adjustment(report: ReportData) -> Iterator[str]:
    adjustment = report.config["adjust"]
    terms = [COVARIATE_DESCRIPTIONS.get(name, name) for name in adjustment["covariates"]]
    if not report.training_cohorts:
        if terms:
            yield f"The covariates were {join_words(terms)}."
        return
    if adjustment["pcs"]:
        terms.append(format_quantity(adjustment["pcs"], "principal component"))
    if terms:
        scaling = ", and scaled to unit variance" if adjustment["standardize"] else ""
        yield f"In each cohort, features were residualized on {join_words(terms)}{scaling}."
    elif adjustment["standardize"]:
        yield "Features were standardized in each cohort."
    if adjustment["keep_level"] and not report.is_cross_validated:
        yield (
            "Each test cohort's mean difference from the training data was then restored, shrunk "
            "by an estimate of the batch effect between them that used no test outcome."
        )


def describe_categories(report: ReportData) -> Iterator[str]:
    if not report.has_rows("feasibility"):
        return
    annotation = report.config["annotation"]
    if annotation["positions"] and not annotation["feature_genes"]:
        flank = format_count(annotation["flank"])
        yield f"Sites within {flank} base pairs of a gene were assigned to it."
    if annotation["drop_multi_locus_genes"]:
        yield (
            "As in R's GenomicFeatures, genes on several sequences or strands were dropped, "
            "including those with copies on haplotype contigs."
        )
    sizes = f"{annotation['min_genes']} to {annotation['max_genes']} measured genes"
    if annotation["min_features"] > 1:
        sizes += f" and at least {annotation['min_features']} features"
    category_count = format_count(report.get_scope("stage 2")["features"])
    yield f"The {category_count} gene sets with {sizes} formed the categories."
