"""The output of `biomm check`: the study as it was read, and its estimated run time."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from biomm.data.categories import Categories
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.description import describe_cohort
from biomm.methods.biomm.jobs import compile_kernels
from biomm.methods.biomm.stage1 import fit_category
from biomm.preprocessing.split_data import SplitData
from biomm.study.config import StudyConfig
from biomm.utils.rng import SeedKey

JOB_OVERHEAD_SECONDS = 0.2  # of a forked job
OTHER_STEPS_SECONDS = 30
TRIAL_FOLDS = 3
TRIAL_REPEATS = 6


def _estimate_stage1_seconds(
    config: StudyConfig, splits: Sequence[SplitData], categories: Categories
) -> float:
    """Extrapolate from a short run on the category whose size is nearest the mean."""
    category_index = int(np.abs(categories.sizes - categories.sizes.mean()).argmin())
    values, test_values = splits[0].read(categories.get_rows(category_index))
    outputs = splits[0].training.split_outputs()
    compile_kernels(outputs[0], config.learners)
    trial = replace(
        config.stage1, resampling="cross_validation", folds=TRIAL_FOLDS, repeats=TRIAL_REPEATS
    )
    seconds = 0.0
    for learner in config.learners:
        warm_up = replace(trial, repeats=1, trees=1)  # loads the learner's libraries
        fit_category(values[:2], outputs[0], "", learner, warm_up, SeedKey(0))
        start_time = time.process_time()
        fit_category(values, outputs[0], "", learner, trial, SeedKey(0)).predict(test_values)
        seconds += time.process_time() - start_time
    seconds *= len(splits) * len(outputs) * config.stage1.resample_count / trial.resample_count
    return len(categories.ids) * (seconds + JOB_OVERHEAD_SECONDS / config.stage1.categories_per_job)


def describe_study(
    config: StudyConfig,
    cohorts: Sequence[EvaluationCohort],
    splits: Sequence[SplitData],
    categories: Categories,
    feature_count: int,
    external_coverage: Sequence[Mapping[str, Any]] = (),
) -> str:
    training, *test_cohorts = cohorts
    role = "training" if test_cohorts else "cross-validated"
    if training.leaves_cohorts_out:
        role = "training, and held out in turn"
    if not config.has_training:
        role = "test"
    sizes = categories.sizes
    seconds = float(OTHER_STEPS_SECONDS)
    if "biomm" in config.methods:
        seconds += _estimate_stage1_seconds(config, splits, categories)
    lines = [
        f"Study {config.name} can run.",
        *(f"{cohort.name} ({role}): {describe_cohort(cohort)}" for cohort in training.members),
        *(f"{cohort.name} (test): {describe_cohort(cohort)}" for cohort in test_cohorts),
        f"{feature_count:,} features, of which "
        f"{len(np.unique(categories.members)):,} are in a category",
        f"{len(sizes):,} categories of {sizes.min():,} to {sizes.max():,} features",
        f"covariates: {', '.join(training.covariates) or 'none'}",
        *(
            f"external score {row['learner']} in {row['cohort']}: {row['present_count']:,} of "
            f"{row['feature_count']:,} features, with {row['weight_coverage']:.1%} of the weight"
            for row in external_coverage
        ),
        f"estimated run time: {np.ceil(seconds / 60):,.0f} CPU minutes, shared among the cores",
    ]
    return "\n  ".join(lines)
