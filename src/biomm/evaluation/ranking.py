"""Rank the categories in the training cohort, and test their replication in the test cohorts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.evaluation import get_evaluator
from biomm.evaluation.base import KEY_COLUMNS, SIGNIFICANCE_LEVEL
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.outputs import list_output_keys, split_cohort
from biomm.methods.base import FitDiagnostics
from biomm.methods.results import MethodResults

MIN_NEAR_COPY_OVERLAP = 0.5
MAX_COMPARED_CATEGORIES = 200
NO_CATEGORY = -1
REPLICATION_COLUMNS = [*KEY_COLUMNS, "category", "p_value", "fdr", "replicated_fraction"]


class NearCopies(NamedTuple):
    """For each category, the higher-ranked one that contains the most of its features."""

    original_indices: np.ndarray  # NO_CATEGORY below MIN_NEAR_COPY_OVERLAP
    overlap_fractions: np.ndarray  # NaN past the first MAX_COMPARED_CATEGORIES


def rank_categories(diagnostics: FitDiagnostics) -> np.ndarray:
    """Return the category indices in descending order of their best output's ranking score."""
    return np.argsort(-diagnostics.ranking_scores.max(axis=-1), kind="stable")


def find_near_copies(categories: Categories, order: np.ndarray) -> NearCopies:
    """Compare the top categories of `order`, from `rank_categories`, with one another."""
    top_indices = order[:MAX_COMPARED_CATEGORIES]
    membership = categories.build_membership_matrix(categories.members.max() + 1)[top_indices]
    shared_counts = (membership @ membership.T).toarray()
    pairwise_fractions = np.tril(shared_counts / categories.sizes[top_indices, None], k=-1)
    fractions = np.full(len(order), np.nan)
    fractions[top_indices] = pairwise_fractions.max(axis=1)
    original_indices = np.full(len(order), NO_CATEGORY)
    original_indices[top_indices] = np.where(
        fractions[top_indices] >= MIN_NEAR_COPY_OVERLAP,
        top_indices[pairwise_fractions.argmax(axis=1)],
        NO_CATEGORY,
    )
    return NearCopies(original_indices, fractions)


def _rank_output(
    diagnostics: FitDiagnostics, output_index: int, categories: Categories, training: TrainingSet
) -> pd.DataFrame:
    """Return one output's columns of categories.tsv, indexed by category and in order of rank."""
    order = np.argsort(-diagnostics.ranking_scores[:, output_index], kind="stable")
    original_indices, fractions = find_near_copies(categories, order)
    original_ids = categories.ids[original_indices].astype(object)
    original_ids[original_indices == NO_CATEGORY] = None
    evaluator = get_evaluator(training.outcome.name)
    scores = diagnostics.category_scores[..., output_index, None]
    columns = {
        "rank": np.argsort(order) + 1,
        **evaluator.compute_training_metrics(scores, training),
        "importance": diagnostics.category_importances[:, output_index],
        "overlaps": original_ids,
        "overlap": fractions,
    }
    return pd.DataFrame(columns).iloc[order]


def build_categories_table(
    results: MethodResults,
    categories: Categories,
    category_names: pd.DataFrame,
    training: TrainingSet,
) -> pd.DataFrame:
    """Return categories.tsv: the rows of `category_names`, ranked for each predictor and output."""
    keys = list_output_keys(training.outcome)
    tables = []
    for predictor, result in results.items():
        if not result.diagnostics.has_categories:
            continue
        for output_index, output in enumerate(training.split_outputs()):
            ranks = _rank_output(result.diagnostics, output_index, categories, output)
            names = category_names.iloc[ranks.index].set_axis(ranks.index)
            columns = predictor._asdict() | keys[output_index]
            tables.append(pd.DataFrame(columns | dict(names.items()) | dict(ranks.items())))
    if not tables:
        return pd.DataFrame(columns=["method", "learner", *keys[0], *category_names, "rank"])
    return pd.concat(tables)


def _replicate_output(category_scores: np.ndarray, cohort: EvaluationCohort) -> np.ndarray:
    """Return the adjusted metric and the p-value of each category, as two rows."""
    if not cohort.is_evaluable:
        return np.full((2, len(category_scores)), np.nan)
    scores = cohort.select_labeled(category_scores)
    return np.array(cohort.evaluator.compute_replication(scores, cohort))


def _replicate_categories(
    category_scores: np.ndarray, category_ids: np.ndarray, cohort: EvaluationCohort
) -> Iterator[dict[str, object]]:
    """Yield each output's columns. The false discovery rate is that of all outputs together."""
    outputs = split_cohort(cohort)
    tests = [
        _replicate_output(category_scores[..., output.column_index, None], output.cohort)
        for output in outputs
    ]
    values, p_values = np.stack(tests, axis=1)
    is_tested = ~np.isnan(p_values).any(axis=1)
    fdr = p_values.copy()
    if is_tested.any():
        corrected = stats.false_discovery_control(p_values[is_tested].ravel())
        fdr[is_tested] = corrected.reshape(-1, len(category_ids))
    fractions = np.where(is_tested, np.mean(fdr <= SIGNIFICANCE_LEVEL, axis=1), np.nan)
    for index, output in enumerate(outputs):
        yield {
            **output.key,
            "category": category_ids,
            cohort.evaluator.adjusted_metric.column: values[index],
            "p_value": p_values[index],
            "fdr": fdr[index],
            "replicated_fraction": fractions[index],
        }


def build_replication_table(
    results: MethodResults,
    categories: Categories,
    cohorts: Sequence[EvaluationCohort],
    batch_columns: Sequence[str] = (),
) -> pd.DataFrame:
    """Return replication.tsv: each category's own scores, tested in each held-out cohort.

    The test is within batches wherever they are known, and NaN where they determine the outcome.
    """
    controlled_cohorts = [
        condition_on_batches(cohort, batch_columns) or cohort
        for cohort in cohorts
        if cohort.is_evaluable and not cohort.is_cross_validated
    ]
    tables = [
        pd.DataFrame({**predictor._asdict(), "cohort": cohort.name, **columns})
        for predictor, result in results.items()
        if result.diagnostics.has_categories
        for cohort in controlled_cohorts
        for columns in _replicate_categories(result.category_scores, categories.ids, cohort)
    ]
    return pd.concat(tables) if tables else pd.DataFrame(columns=REPLICATION_COLUMNS)
