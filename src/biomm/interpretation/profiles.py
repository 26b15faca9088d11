"""Each sample's z-scores in the top categories, for the heat map, subgroups and single samples."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.data.matrix import ArrayMatrix, FeatureMatrix
from biomm.evaluation.cohort import EvaluationCohort, select_test_cohorts
from biomm.evaluation.ranking import NO_CATEGORY, find_near_copies, rank_categories
from biomm.interpretation.subgroups import Subgroups, compute_recurrence_p_values, find_subgroups
from biomm.methods.folds import create_inner_folds
from biomm.methods.marginal import compute_z_scores
from biomm.methods.results import MethodResult
from biomm.preprocessing.split_data import SplitData
from biomm.stats.grouped import list_group_indices
from biomm.utils.rng import create_rng

TOP_CATEGORY_COUNT = 10
MIN_SCALE = 1e-9
PROFILE_COLUMNS = ["cohort", "sample", "label", "subgroups", "category", "standing", "contribution"]
SUBGROUP_COLUMNS = [
    "subgroup",
    "categories",
    "stability",
    "cohort",
    "share_of_cases",
    "share_of_controls",
    "p_value",
]


def compute_profile_scores(
    features: FeatureMatrix,
    training: TrainingSet,
    category_rows: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return samples x categories: the out-of-fold sum of the features, weighted by z-score.

    `features` has the samples of the single-output set `training` first. The sum is linear for
    every learner, so that it cannot by itself give the cases more variance.
    """
    training_count = training.sample_count
    folds, training_fold_indices = create_inner_folds(training, rng)
    fold_indices = np.full(features.sample_count, len(folds) - 1)  # the fit on all of `training`
    fold_indices[:training_count] = training_fold_indices
    contrasts = np.array([fold.contrast for fold in folds])
    columns = []
    for rows in category_rows:
        values = features.read(rows)
        training_values = values[:, :training_count]
        z_scores, inverse_scales = compute_z_scores(ArrayMatrix(training_values), contrasts)
        sums = (z_scores * inverse_scales) @ (values - training_values.mean(axis=1, keepdims=True))
        sums /= np.linalg.norm(z_scores, axis=1, keepdims=True).clip(MIN_SCALE)
        for fold, fold_sums in zip(folds, sums, strict=True):
            fold_sums[:training_count] = fold.residualize(fold_sums[:training_count])
        columns.append(sums[fold_indices, np.arange(features.sample_count)])
    return np.array(columns, float).T


def _standardize_scores(
    scores: np.ndarray, is_case: np.ndarray, cohort_codes: np.ndarray
) -> np.ndarray:
    """Standardize over the training non-cases; a pooled cohort, over its own.

    Otherwise the cases would vary more if the cohort that has most of them does.
    """
    all_indices = np.arange(len(scores))
    z_scores = np.empty_like(scores)
    for indices in [all_indices, *list_group_indices(cohort_codes)]:
        reference = scores[np.intersect1d(indices, np.flatnonzero(~is_case))]
        scales = reference.std(axis=0).clip(MIN_SCALE)
        z_scores[indices] = (scores[indices] - reference.mean(axis=0)) / scales
    return z_scores


def _compute_contributions(
    z_scores: np.ndarray, predictions: np.ndarray, cohort: EvaluationCohort
) -> np.ndarray:
    """Decompose one output's `predictions` by a non-negative linear surrogate of the method."""
    linear_scores = cohort.outcome.apply_link(predictions[cohort.sample_indices])
    centered = z_scores - z_scores.mean(axis=0)
    coefficients, _ = nnls(centered, linear_scores - linear_scores.mean())
    return centered * coefficients


def _build_cohort_profiles(
    cohort: EvaluationCohort,
    category_ids: np.ndarray,
    z_scores: np.ndarray,
    contributions: np.ndarray,
    subgroups: Subgroups,
) -> pd.DataFrame:
    subgroup_names = [
        "".join(ascii_uppercase[index] for index in np.flatnonzero(is_member))
        for is_member in subgroups.compute_membership(z_scores)
    ]
    samples = pd.DataFrame(
        {
            "cohort": cohort.name,
            "sample": cohort.samples.index,
            **cohort.label_columns,
            "subgroups": subgroup_names,
        }
    )
    return samples.loc[samples.index.repeat(len(category_ids))].assign(
        category=np.tile(category_ids, len(samples)),
        standing=z_scores.ravel(),
        contribution=contributions.ravel(),
    )


def _build_subgroups_table(
    subgroups: Subgroups,
    stabilities: np.ndarray,
    category_ids: np.ndarray,
    z_scores: np.ndarray,
    cohorts: Sequence[EvaluationCohort],
    seed: int,
) -> pd.DataFrame:
    rows = []
    for cohort_index, cohort in enumerate(cohorts):
        if not (cohort.is_evaluable and len(stabilities)):
            continue
        scores = cohort.select_labeled(z_scores)
        is_case = cohort.evaluator.find_cases(cohort.outcome)
        membership = subgroups.compute_membership(scores)
        p_values = np.full(len(stabilities), np.nan)
        if cohort_index:  # the training cohort defined the subgroups, so it cannot test them
            rng = create_rng(seed, "recurrence", cohort.name)
            p_values = compute_recurrence_p_values(subgroups, scores, is_case, rng)
        rows += [
            [
                ascii_uppercase[index],
                "; ".join(category_ids[centroid >= centroid.max() / 2]),
                stabilities[index],
                cohort.name,
                membership[is_case, index].mean(),
                membership[~is_case, index].mean(),
                p_values[index],
            ]
            for index, centroid in enumerate(subgroups.centroids)
        ]
    return pd.DataFrame(rows, columns=SUBGROUP_COLUMNS)


def build_profile_tables(
    result: MethodResult,
    categories: Categories,
    split_data: SplitData,
    cohorts: Sequence[EvaluationCohort],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Return the tables "profiles" and "subgroups" of the primary predictor's `result`.

    `split_data` trains on the whole of the first of `cohorts`. The profiles are those of the
    output that ranks the top category, standardized over the training cohort's non-cases.
    """
    diagnostics = result.diagnostics
    if not diagnostics.has_categories:
        return {
            "profiles": pd.DataFrame(columns=PROFILE_COLUMNS),
            "subgroups": pd.DataFrame(columns=SUBGROUP_COLUMNS),
        }
    order = rank_categories(diagnostics)
    is_distinct = find_near_copies(categories, order).original_indices == NO_CATEGORY
    top_indices = order[is_distinct[order]][:TOP_CATEGORY_COUNT]
    category_ids = categories.ids[top_indices]
    output_index = diagnostics.ranking_scores[order[0]].argmax()
    training = split_data.training.split_outputs()[output_index]
    rng = create_rng(seed, "profiles")
    category_rows = [categories.get_rows(index) for index in top_indices]
    scores = compute_profile_scores(split_data.features, training, category_rows, rng)
    is_case = cohorts[0].evaluator.find_cases(split_data.training.outcome)
    z_scores = _standardize_scores(scores, is_case, training.data.cohort_codes)
    subgroups, stabilities = find_subgroups(z_scores[: training.sample_count], is_case, rng)
    test_cohort_names = {cohort.name for cohort in select_test_cohorts(cohorts)}
    profiles = []
    for cohort in cohorts:
        cohort_z_scores = z_scores[cohort.sample_indices]
        contributions = np.full_like(cohort_z_scores, np.nan)
        if cohort.name in test_cohort_names or cohort.leaves_cohorts_out:
            predictions = result.predictions[:, output_index]
            contributions = _compute_contributions(cohort_z_scores, predictions, cohort)
        profiles.append(
            _build_cohort_profiles(cohort, category_ids, cohort_z_scores, contributions, subgroups)
        )
    return {
        "profiles": pd.concat(profiles),
        "subgroups": _build_subgroups_table(
            subgroups, stabilities, category_ids, z_scores, cohorts, seed
        ),
    }
