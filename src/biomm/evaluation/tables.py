"""Build every table of a study's evaluation."""

from collections.abc import Sequence

import pandas as pd

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.data.matrix import FeatureMatrix
from biomm.evaluation.batches import build_batches_table
from biomm.evaluation.cohort import EvaluationCohort, list_members, select_test_cohorts
from biomm.evaluation.comparisons import build_comparisons_table, build_table2
from biomm.evaluation.competitive import build_competitive_table, build_groupings_table
from biomm.evaluation.config import EvaluationConfig
from biomm.evaluation.confounding import build_confounding_table
from biomm.evaluation.description import build_covariates_table, build_table1
from biomm.evaluation.details import build_detail_tables
from biomm.evaluation.meta_analysis import build_meta_analysis_table
from biomm.evaluation.metrics import build_metrics_table, build_predictions_table
from biomm.evaluation.ranking import build_categories_table, build_replication_table
from biomm.evaluation.subsets import build_subsets_table
from biomm.evaluation.uncalibrated import mask_uncalibrated
from biomm.methods import Predictor
from biomm.methods.random_sets import GroupingScores
from biomm.methods.results import MethodResults
from biomm.outcomes.base import Outcome


def evaluate_predictions(
    results: MethodResults,
    cohorts: Sequence[EvaluationCohort],
    config: EvaluationConfig,
    *,
    seed: int,
    primary: Predictor | None = None,
    batches: Sequence[str] = (),
    permuted_outcomes: Sequence[Outcome] = (),
    raw_features: Sequence[FeatureMatrix] = (),
) -> dict[str, pd.DataFrame]:
    """Return "metrics", "comparisons" and "batches": all that the answers on prediction need.

    The parameters are those of `evaluate_study`.
    """
    test_cohorts = select_test_cohorts(cohorts)
    batch_table = build_batches_table(list_members(cohorts), batches, seed)
    names = [cohort.name for cohort in list_members(cohorts)]
    metrics = build_metrics_table(
        results,
        test_cohorts,
        config.permutations,
        seed,
        permuted_outcomes,
        primary=primary,
        batches=batch_table,
        raw_features=dict(zip(names, raw_features, strict=False)),
    )
    comparisons = build_comparisons_table(results, test_cohorts)
    tables = {"metrics": metrics, "comparisons": comparisons, "batches": batch_table}
    return mask_uncalibrated(tables, results)


def evaluate_study(
    results: MethodResults,
    cohorts: Sequence[EvaluationCohort],
    training: TrainingSet | None,
    categories: Categories,
    category_names: pd.DataFrame,
    grouping_scores: GroupingScores | None,
    config: EvaluationConfig,
    *,
    seed: int,
    primary: Predictor | None = None,
    batches: Sequence[str] = (),
    permuted_outcomes: Sequence[Outcome] = (),
    raw_features: Sequence[FeatureMatrix] = (),
) -> dict[str, pd.DataFrame]:
    """Evaluate and audit every predictor. No file is read or written.

    Parameters
    ----------
    results : mapping of Predictor to MethodResult
    cohorts : sequence of EvaluationCohort
        The training cohort, followed by any test cohorts.
    training : TrainingSet or None
        Of the split that trains on the whole training cohort. If nothing is trained, the tables
        of categories and random sets are left out.
    categories : Categories
    category_names : DataFrame
        A row for each category. Its columns are copied to the table "categories".
    grouping_scores : GroupingScores or None
    config : EvaluationConfig
    seed : int
    primary : Predictor, optional
        The one that the first screen describes, chosen before any result is seen. By default,
        the first of `results`.
    batches : sequence of str
        The sample columns that identify batches.
    permuted_outcomes : sequence of Outcome
        `StudyPlan.permuted_outcomes`, for the p-values of a cross-validated study.
    raw_features : sequence of FeatureMatrix
        Each cohort's unadjusted features, from which its covariates are re-estimated.

    Returns
    -------
    dict of str to DataFrame
        By the stem of the result file's name.
    """
    test_cohorts = select_test_cohorts(cohorts)
    tables = evaluate_predictions(
        results,
        cohorts,
        config,
        seed=seed,
        primary=primary,
        batches=batches,
        permuted_outcomes=permuted_outcomes,
        raw_features=raw_features,
    )
    tables |= {
        "predictions": build_predictions_table(results, test_cohorts),
        "meta_analysis": build_meta_analysis_table(tables["metrics"], cohorts[0].evaluator),
        "table1": build_table1(cohorts),
        "table2": build_table2(
            tables["metrics"], tables["comparisons"], config.published, cohorts[0].evaluator
        ),
        "covariates": build_covariates_table(list_members(cohorts)),
        "leaks": build_confounding_table(results, test_cohorts),
        "subsets": build_subsets_table(results, test_cohorts, config.subsets),
    }
    outcome = (training or cohorts[0]).outcome
    tables |= mask_uncalibrated(build_detail_tables(results, test_cohorts, outcome), results)
    if training is None or grouping_scores is None:
        return tables
    return tables | {
        "categories": build_categories_table(results, categories, category_names, training),
        "replication": build_replication_table(results, categories, test_cohorts, batches),
        "competitive": build_competitive_table(grouping_scores, categories.ids, training.outcome),
        "groupings": build_groupings_table(grouping_scores.predictions, test_cohorts, batches),
    }
