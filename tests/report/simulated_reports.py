"""Run small simulated studies in process, so that the report gets the workflow's real tables."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from survival_data import simulate_times

from benchmarks.studies import prepare_study
from biomm.data.categories import Categories
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.tables import evaluate_study
from biomm.feasibility.curve import compute_learning_curve
from biomm.feasibility.tables import build_feasibility_table
from biomm.interpretation.associations import UnadjustedCohort, build_association_tables
from biomm.interpretation.drivers import build_driver_tables
from biomm.interpretation.profiles import build_profile_tables
from biomm.interpretation.stability import build_stability_table
from biomm.methods.combined import Combined, replace_features_with_scores
from biomm.methods.random_sets import score_groupings
from biomm.methods.results import run_method
from biomm.preprocessing.cohorts import RawCohort
from biomm.report.data import ReportData
from biomm.study.config import resolve_config
from biomm.utils.rng import SeedKey

OUTCOME_CONFIGS = {
    "binary": {"column": "label", "case": 1},
    "continuous": {"column": "bone_density", "continuous": True},
    "multiclass": {"column": "grade", "classes": ["low", "<b>mid</b>", "high"]},
    "survival": {"column": "died", "case": 1, "time": "months"},
}
# A study takes seconds, so the quick tests simulate one.
OUTCOME_PARAMS = [
    pytest.param(name, marks=() if name == "binary" else pytest.mark.slow)
    for name in OUTCOME_CONFIGS
]
SAMPLE_COUNT = 90  # in each cohort
CATEGORY_COUNT = 12
CATEGORY_SIZE = 8
SEED = 1
UNLABELED_COHORT = "new"
FEATURES = [f"G{index}" for index in range(CATEGORY_COUNT * CATEGORY_SIZE)]
CATEGORY_IDS = [f"set{index:02d}" for index in range(CATEGORY_COUNT)]


def _simulate_labels(outcome_name, liabilities, rng):
    if outcome_name == "survival":
        return simulate_times(2 * liabilities, rng)
    noisy = liabilities + rng.normal(scale=0.5, size=len(liabilities))
    cut_points = {"binary": [0], "multiclass": [-0.6, 0.6]}
    return np.digitize(noisy, cut_points[outcome_name]) if outcome_name in cut_points else noisy


def _simulate_cohorts(config):
    """The first category's features follow the outcome."""
    rng = np.random.default_rng(SEED)
    raw_cohorts = []
    cohorts = []
    for index, name in enumerate(config.cohorts):
        ids = pd.Index([f"{name}{number}" for number in range(SAMPLE_COUNT)])
        signal, covariate = rng.normal(size=(2, SAMPLE_COUNT))
        values = rng.normal(size=(len(FEATURES), SAMPLE_COUNT))
        values[:CATEGORY_SIZE] += signal
        labels = _simulate_labels(config.outcome_type.name, signal + 0.3 * covariate, rng)
        if name == UNLABELED_COHORT:
            labels = np.full(labels.shape, np.nan)
        covariates = pd.DataFrame({"bmi": covariate}, ids)
        samples = pd.DataFrame({"plate": np.resize(["p", "q", "r"], SAMPLE_COUNT)}, ids)
        if not index:
            reference = config.outcome_type.from_labels(labels.astype(float), config.outcome)
        raw_cohorts.append(RawCohort.create(values, FEATURES, covariates, name))
        cohorts.append(
            EvaluationCohort.create(
                name,
                samples,
                covariates,
                labels,
                reference,
                first_index=index * SAMPLE_COUNT,
            )
        )
    return raw_cohorts, cohorts


def _run_methods(config, splits, categories):
    results = {}
    for predictor, method in config.predictors.items():
        inputs = splits
        if isinstance(method, Combined):
            inputs = replace_features_with_scores(splits, results[config.primary_predictor])
        results[predictor] = run_method(method, inputs, categories, SEED)[1]
    return results


def _build_components_table(raw_cohorts, cohorts):
    """Two features stand for the components, whose real table is read from stores on disk."""
    return pd.concat(
        pd.DataFrame(raw.data.features.read([0, 1]).T, columns=["pc1", "pc2"]).assign(
            cohort=cohort.name, stage="before", **cohort.label_columns
        )
        for raw, cohort in zip(raw_cohorts, cohorts, strict=True)
    )


@cache
def simulate_report(outcome_name, cohort_names=("train", "test", UNLABELED_COHORT)):
    """Return the report of a study that trains on the first cohort. Callers must not modify it."""
    config = resolve_config(
        {
            "name": "study",
            "outcome": OUTCOME_CONFIGS[outcome_name],
            "train": cohort_names[0],
            "cohorts": {name: {"matrix": "-", "samples": "-"} for name in cohort_names},
            "adjust": {"covariates": ["bmi"]},
            "batches": ["plate"],
            "methods": ["stacked"],
            "evaluate": {"permutations": 199},
            "competitive": {"groupings": 39},
        }
    )
    raw_cohorts, cohorts = _simulate_cohorts(config)
    groups = np.arange(len(cohorts) * SAMPLE_COUNT)
    study = prepare_study(raw_cohorts, cohorts[0].outcome, groups)
    training = study.splits[0].training
    rows = np.arange(len(FEATURES)).reshape(CATEGORY_COUNT, -1)
    categories = Categories.from_mapping(dict(zip(CATEGORY_IDS, rows, strict=True)))
    names = pd.DataFrame({"category": CATEGORY_IDS, "name": [f"pathway {i}" for i in CATEGORY_IDS]})
    features = pd.DataFrame({"feature": FEATURES, "genes": FEATURES, "chrom": None, "pos": np.nan})
    pairs = features.assign(category=np.repeat(CATEGORY_IDS, CATEGORY_SIZE), symbol=FEATURES)
    results = _run_methods(config, study.splits, categories)
    primary = results[config.primary_predictor]
    tables = evaluate_study(
        results,
        cohorts,
        training,
        categories,
        names.assign(n_genes=CATEGORY_SIZE, n_features=CATEGORY_SIZE),
        score_groupings(study.splits, categories, rows.ravel(), 39, None, SEED),
        config.evaluate,
        seed=SEED,
        primary=config.primary_predictor,
        batches=config.batches,
    )
    unadjusted = [
        UnadjustedCohort.create(cohort, [raw], config.adjust)
        for cohort, raw in zip(cohorts, raw_cohorts, strict=True)
    ]
    with patch("biomm.feasibility.curve.BOOTSTRAP_COUNT", 5):
        curve = compute_learning_curve(
            training, categories, None, config.feasibility, SeedKey(SEED)
        )
    tables |= {
        **build_association_tables(unadjusted, features, config.batches),
        **build_driver_tables(results, categories, pairs, training, features, ()),
        **build_profile_tables(primary, categories, study.splits[0], cohorts, SEED),
        "stability": build_stability_table(
            training, categories, names["name"], features, primary.diagnostics.ranking_scores, SEED
        ),
        "components": _build_components_table(raw_cohorts, cohorts),
        "feasibility": build_feasibility_table(
            SAMPLE_COUNT, len(FEATURES), categories.sizes, config.feasibility
        ),
        "learning_curve": curve,
        "notes": study.qc_log.to_frame(),
        "timing": pd.DataFrame({"step": ["stage1"], "jobs": 2, "cpu_seconds": 1.5}),
    }
    return ReportData(tables, config.to_dict(), cohorts[0].evaluator, config.primary_predictor)
