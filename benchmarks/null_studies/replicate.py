"""Run one simulated study through the functions that the workflow's scripts call."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.null_studies.designs import DESIGNS, simulate_study
from benchmarks.null_studies.matrices import read_matrix
from benchmarks.null_studies.ridge import ScreenedRidge
from benchmarks.studies import PreparedStudy, prepare_study
from biomm.data.categories import Categories
from biomm.data.mapping import CategoryMapping
from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.evaluation.batches import find_associated_batches
from biomm.evaluation.cohort import EvaluationCohort, select_test_cohorts
from biomm.evaluation.competitive import build_competitive_table
from biomm.evaluation.description import build_table1
from biomm.evaluation.ranking import build_categories_table, build_replication_table
from biomm.evaluation.tables import evaluate_predictions
from biomm.feasibility.curve import compute_learning_curve
from biomm.methods import Predictor
from biomm.methods.base import Method
from biomm.methods.combined import Combined, replace_features_with_scores
from biomm.methods.random_sets import score_groupings
from biomm.methods.results import MethodResults, run_method
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.groups import CohortSamples, assign_sample_groups
from biomm.preprocessing.split_data import SplitData
from biomm.report.category_summary import QUESTION as CATEGORY_QUESTION
from biomm.report.data import ReportData
from biomm.report.summary import build_secondary_predictor_warnings, build_summary
from biomm.study.config import StudyConfig, resolve_config
from biomm.utils.qc_log import QcLog
from biomm.utils.rng import SeedKey, create_rng

# For each value of --method, further config keys.
METHOD_SETTINGS = {
    "cheap": {},
    "defaults": {
        "stage1": {"bootstraps": 10, "trees": 3},
        "stage2": {"trees": 50, "repeats": 1},
        "cross_validation": {"folds": 3, "repeats": 1},
    },
}
FEATURE_COUNTS = {"cheap": 800, "defaults": 400}
OUTCOME_CONFIGS = {
    "binary": {"case": 1},
    "continuous": {"continuous": True},
    "survival": {"case": 1, "time": "time"},
    "multiclass": {"classes": [0, 1, 2]},
}


class Replicate(NamedTuple):
    design: str
    method: str  # a key of METHOD_SETTINGS
    is_planted: bool
    seed: int


class Claims(NamedTuple):
    """The outcome of a replicate. None is for a part that its design does not run."""

    claimed: bool  # by the criterion `Design.claim`
    primary: bool | None = None  # the primary predictor is better than chance
    secondary: bool | None = None  # another one is named instead
    category: bool | None = None  # the first screen says that a category stands out
    enriched: bool | None = None  # a `family_p_value` is significant, whatever the prediction
    reason: str = ""  # of the primary predictor's first row in metrics.tsv


@cache
def _build_config(design_name: str, method_name: str) -> StudyConfig:
    design = DESIGNS[design_name]
    names = [f"training{index or ''}" for index in range(design.training_count)]
    names += ["test"][: len(design.sample_counts) - design.training_count]
    settings = METHOD_SETTINGS[method_name]
    cross_validation = settings.get("cross_validation", {})
    return resolve_config(
        {
            "name": design_name,
            "outcome": {"column": "label", **OUTCOME_CONFIGS[design.outcome_name]},
            "train": names[: design.training_count],
            "cohorts": {name: {"matrix": "in memory", "samples": "in memory"} for name in names},
            "adjust": {"covariates": design.covariates},
            "batches": design.batches,
            "group": design.group,
            "evaluate": {"permutations": 399},
            "competitive": {"groupings": 39},
            **settings,
            "cross_validation": cross_validation | {"leave_cohort_out": design.leave_cohort_out},
        }
    )


def _build_cohorts(
    values: np.ndarray,
    samples: pd.DataFrame,
    features: list[str],
    config: StudyConfig,
    qc_log: QcLog,
) -> tuple[list[RawCohort], list[EvaluationCohort], np.ndarray]:
    """Return the cohorts for training and for evaluation, and all samples' group codes."""
    indices = samples.groupby("cohort_index").indices
    covariates = samples[list(config.adjust.covariates)].astype(float)
    audited = samples[[*config.batches, *filter(None, [config.group])]].astype("string")
    raw_cohorts = [
        RawCohort.create(values[:, indices[index]], features, covariates.iloc[indices[index]], name)
        for index, name in enumerate(config.cohorts)
    ]
    tables = [
        CohortSamples(raw.source, raw.data.features, audited.iloc[indices[index]])
        for index, raw in enumerate(raw_cohorts)
    ]
    sample_groups = assign_sample_groups(tables, config.group, qc_log)
    labels = config.outcome_type.read_labels(samples)
    training_count = len(config.training_cohorts)
    is_training = samples["cohort_index"].to_numpy() < training_count
    reference = config.outcome_type.from_labels(labels[is_training], config.outcome)
    cohorts = [
        EvaluationCohort.create(
            raw.source,
            tables[index].samples,
            raw.covariate_table,
            labels[indices[index]],
            reference,
            sample_groups[indices[index]],
            first_index=indices[index][0],
        )
        for index, raw in enumerate(raw_cohorts)
    ]
    pool = EvaluationCohort.pool(cohorts[:training_count], config.cross_validation.leave_cohort_out)
    return raw_cohorts, [pool, *cohorts[training_count:]], sample_groups


def _replace_methods(config: StudyConfig) -> dict[Predictor, Method]:
    """Replace both default methods, so that the first screen can still name a second one."""
    replacements = {
        "stacked": ScreenedRidge(60, has_inner_folds=bool(config.adjust.covariates)),
        "biomm": ScreenedRidge(10),
    }
    return {key: replacements.get(key.method, method) for key, method in config.predictors.items()}


def _run_methods(
    methods: Mapping[Predictor, Method],
    primary: Predictor,
    splits: Sequence[SplitData],
    categories: Categories,
    seed: int,
) -> MethodResults:
    results = {}
    for predictor, method in methods.items():
        method_splits = splits
        if isinstance(method, Combined):
            method_splits = replace_features_with_scores(splits, results[primary])
        results[predictor] = run_method(method, method_splits, categories, seed)[1]
    return results


def _evaluate_categories(
    results: MethodResults,
    cohorts: Sequence[EvaluationCohort],
    study: PreparedStudy,
    mapping: CategoryMapping,
    config: StudyConfig,
    seed: int,
) -> dict[str, pd.DataFrame]:
    categories = mapping.categories
    training = study.splits[0].training
    random_count = config.competitive.groupings
    scores = score_groupings(study.splits, categories, mapping.gene_codes, random_count, None, seed)
    return {
        "categories": build_categories_table(results, categories, mapping.names, training),
        "replication": build_replication_table(
            results, categories, select_test_cohorts(cohorts), config.batches
        ),
        "table1": build_table1(cohorts),
        "competitive": build_competitive_table(scores, categories.ids, training.outcome),
    }


def _has_finite_needed(
    study: PreparedStudy,
    cohort: EvaluationCohort,
    categories: Categories,
    config: StudyConfig,
    seed: int,
) -> bool:
    # The bootstrap takes most of the time, and affects only the intervals.
    with patch("biomm.feasibility.curve.BOOTSTRAP_COUNT", 1):
        curve = compute_learning_curve(
            study.splits[0].training,
            categories,
            study.plan.sample_groups,
            config.feasibility,
            SeedKey(seed),
            find_associated_batches(cohort, config.batches, seed),
        )
    return bool(np.isfinite(curve["value"][curve["kind"] == "needed"]).any())


def _read_claims(report: ReportData, criterion: str) -> Claims:
    rows = report.select_rows("metrics")
    is_positive = {item.question: item.status == "positive" for item in build_summary(report)}
    names_secondary = bool(build_secondary_predictor_warnings(report))
    claims = Claims(
        any(is_positive.values()) or names_secondary,
        bool(rows["significant"].any()),
        names_secondary,
        reason=rows["reason"].iloc[0],
    )
    if CATEGORY_QUESTION in is_positive:
        claims = claims._replace(
            category=is_positive[CATEGORY_QUESTION],
            enriched=bool((report["competitive"]["family_p_value"] <= SIGNIFICANCE_LEVEL).any()),
        )
    return claims._replace(claimed=claims.category) if criterion == "category" else claims


def run_replicate(replicate: Replicate) -> Claims:
    design = DESIGNS[replicate.design]
    config = _build_config(replicate.design, replicate.method)
    seed = replicate.seed
    matrix = read_matrix(design.matrix, FEATURE_COUNTS[replicate.method])
    categories = matrix.mapping.categories
    rng = create_rng(seed, "null study", replicate.design, replicate.is_planted)
    values, samples = simulate_study(design, matrix, replicate.is_planted, rng)
    qc_log = QcLog()
    raw_cohorts, cohorts, groups = _build_cohorts(values, samples, matrix.features, config, qc_log)
    study = prepare_study(
        raw_cohorts,
        cohorts[0].outcome,
        groups,
        config.adjust,
        config.cross_validation,
        seed,
        design.training_count,
    )
    if design.claim == "needed":
        return Claims(_has_finite_needed(study, cohorts[0], categories, config, seed))

    methods = _replace_methods(config) if replicate.method == "cheap" else config.predictors
    primary = config.primary_predictor
    results = _run_methods(methods, primary, study.splits, categories, seed)
    tables = evaluate_predictions(
        results,
        cohorts,
        config.evaluate,
        seed=seed,
        primary=primary,
        batches=config.batches,
        permuted_outcomes=study.plan.permuted_outcomes,
        raw_features=[cohort.data.features for cohort in raw_cohorts],
    )
    qc_log.records += study.qc_log.records
    tables["notes"] = qc_log.to_frame()
    tables["categories"] = pd.DataFrame(columns=Predictor._fields)
    if design.tests_categories:
        tables |= _evaluate_categories(
            {primary: results[primary]},
            cohorts,
            study,
            matrix.mapping,
            config,
            seed,
        )
    report = ReportData(tables, config.to_dict(), cohorts[0].evaluator, primary)
    return _read_claims(report, design.claim)
