"""Test the real gene sets against random ones of the same sizes, and against permutations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.outputs import list_output_keys
from biomm.methods.random_sets import GroupingScores
from biomm.outcomes.base import Outcome

MIN_INTERQUARTILE_RANGE = 1e-12
MIN_SINGLE_GENE_SHARE = 0.5
GROUPING_COLUMNS = ["cohort", "real", "random", "random_low", "random_high", "groupings", "p_value"]


def _standardize_by_category(scores: np.ndarray) -> np.ndarray:
    # One scale for all groupings keeps them exchangeable. Quartiles are robust to a true effect.
    lower, median, upper = np.quantile(scores, [0.25, 0.5, 0.75], axis=0)
    scales = np.maximum(upper - lower, np.median(upper - lower)).clip(MIN_INTERQUARTILE_RANGE)
    return (scores - median) / scales


def _compute_p_values(scores: np.ndarray) -> np.ndarray:
    """Compare the first row of `scores` with all rows, by category and by their maxima."""
    return np.array(
        [
            (scores >= scores[0]).mean(axis=0),
            (1 + (scores[1:].max(axis=1)[:, None] >= scores[0]).sum(axis=0)) / len(scores),
        ]
    )


def _flatten_outputs(scores: np.ndarray) -> np.ndarray:
    """Merge the last two axes, categories and outputs, with each output's categories together."""
    return scores.swapaxes(-1, -2).reshape(*scores.shape[:-2], -1)


def build_competitive_table(
    scores: GroupingScores, category_ids: np.ndarray, outcome: Outcome | None = None
) -> pd.DataFrame:
    """Return competitive.tsv, which is empty without random groupings.

    Random gene sets lack the co-expression of real ones, and permutations lack an effect that
    shifts all features. So a category must exceed both, and its p-value is the larger one.
    `family_p_value` controls the family-wise error rate: it compares each category with the
    maximum over the categories and outputs of every grouping and permutation.

    `outcome` names the outputs, if there are several.
    """
    permutation_p_values = _compute_p_values(_flatten_outputs(scores.permutation_scores))
    grouping_p_values = np.max(
        [
            _compute_p_values(_standardize_by_category(statistic))
            for statistic in _flatten_outputs(scores.ranking_scores)
        ],
        axis=0,
    )
    p_values, family_p_values = np.maximum(permutation_p_values, grouping_p_values)
    shares = _flatten_outputs(scores.top_gene_shares)
    keys = [{}] if outcome is None else list_output_keys(outcome)
    table = pd.DataFrame(
        key | {"category": category_id} for key in keys for category_id in category_ids.tolist()
    ).assign(
        p_value=p_values,
        family_p_value=family_p_values,
        random_sets_family_p_value=grouping_p_values[1],
        permutation_family_p_value=permutation_p_values[1],
        top_gene_share=shares,
        single_gene=shares >= MIN_SINGLE_GENE_SHARE,
    )
    return table if len(scores.predictions) > 1 else table[:0]


def build_groupings_table(
    predictions: np.ndarray, cohorts: Sequence[EvaluationCohort], batch_columns: Sequence[str] = ()
) -> pd.DataFrame:
    """Return groupings.tsv: the adjusted metric of each of `GroupingScores.predictions`.

    It is within batches wherever they are known, and NaN where they determine the outcome.
    """
    random_count = len(predictions) - 1
    rows = []
    for cohort in cohorts:
        if not (cohort.is_evaluable and random_count):
            continue
        controlled = condition_on_batches(cohort, batch_columns) or cohort
        values = np.full(len(predictions), np.nan)
        if controlled.is_evaluable:
            values[:] = [
                controlled.evaluator.compute_adjusted_metric(grouping_predictions, controlled)
                for grouping_predictions in controlled.select_labeled(predictions)
            ]
        observed = values[0]
        p_value = np.nan if np.isnan(observed) else np.mean(values >= observed)
        quantiles = np.quantile(values[1:], [0.5, 0.025, 0.975])
        rows.append([cohort.name, observed, *quantiles, random_count, p_value])
    return pd.DataFrame(rows, columns=GROUPING_COLUMNS)
