"""Residual confounding: the association of a score with the covariates, given the outcome."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from biomm.data.covariates.design import encode_covariates
from biomm.evaluation.base import KEY_COLUMNS
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.outputs import Output, list_evaluable_outputs, list_output_keys
from biomm.methods import METHODS
from biomm.methods.results import MethodResults
from biomm.stats.grouped import build_indicators
from biomm.stats.regression import LeastSquares, residualize_columns

ALL_COVARIATES = "(all covariates)"
FLAG_P_VALUE = 0.01
RANK_TOLERANCE = 1e-8  # relative to the largest value of the covariate
MIN_RANK_SCALE = 1e-9
MIN_UNEXPLAINED_FRACTION = 1e-15
COLUMNS = ["covariate", "correlation", "p_value", "flagged"]


def compute_partial_association(
    ranks: np.ndarray, columns: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Correlate each row of `ranks` with `columns`, given `targets`, and apply the F-test.

    The partial correlation is signed if `columns` has rank 1, and otherwise is the multiple one.
    """
    correlations = np.zeros(len(ranks))
    p_values = np.ones(len(ranks))
    reduced_model = LeastSquares.fit(targets)
    column_residuals = reduced_model.compute_residuals(columns.T)
    tolerance = RANK_TOLERANCE * max(np.abs(columns).max(), 1e-12)
    term_count = np.linalg.matrix_rank(column_residuals, tol=tolerance)
    degrees_of_freedom = len(targets) - reduced_model.design.shape[1] - term_count
    if not term_count or degrees_of_freedom < 1:
        return correlations, p_values
    reduced_residuals = reduced_model.compute_residuals(ranks)
    is_nonconstant = reduced_residuals.std(axis=1) >= MIN_RANK_SCALE
    reduced_residuals = reduced_residuals[is_nonconstant]
    full_residuals = residualize_columns(reduced_residuals.T, np.hstack([targets, columns])).T
    unexplained = full_residuals.var(axis=1) / reduced_residuals.var(axis=1)
    unexplained = unexplained.clip(MIN_UNEXPLAINED_FRACTION)
    f_statistics = (1 / unexplained - 1) * degrees_of_freedom / term_count
    signs = 1
    if term_count == 1:
        # The residuals of a column that the outcome determines are rounding error, of any sign.
        norms = np.linalg.norm(column_residuals, axis=1)
        signs = np.sign(reduced_residuals @ column_residuals[norms > norms.max() / 2][-1])
    correlations[is_nonconstant] = signs * np.sqrt((1 - unexplained).clip(0))
    p_values[is_nonconstant] = stats.f.sf(f_statistics, term_count, degrees_of_freedom)
    return correlations, p_values


def _audit_output(
    results: MethodResults, cohort: EvaluationCohort, output: Output, flag_p_value: float
) -> Iterator[list[object]]:
    """Condition on all targets of `cohort`: a class's score differs among the others too."""
    covariates = cohort.covariates[cohort.is_labeled]
    covariate_scores = output.cohort.evaluator.compute_covariate_scores(output.cohort)
    designs = {ALL_COVARIATES: covariate_scores[:, None]}
    designs |= {name: encode_covariates(covariates[[name]]) for name in covariates}
    predictions = np.array([result.predictions for result in results.values()])
    ranks = stats.rankdata(cohort.select_labeled(predictions)[..., output.column_index], axis=1)
    targets = np.hstack([cohort.outcome.compute_targets(), build_indicators(cohort.member_codes)])
    associations = {
        name: compute_partial_association(ranks, design, targets)
        for name, design in designs.items()
    }
    for index, predictor in enumerate(results):
        if METHODS[predictor.method].uses_covariates:
            continue
        keys = [*predictor, cohort.name, *output.key.values()]
        for name, (correlations, p_values) in associations.items():
            correlation = float(correlations[index])
            p_value = float(p_values[index])
            is_flagged = name == ALL_COVARIATES and correlation > 0 and p_value < flag_p_value
            yield [*keys, name, correlation, p_value, is_flagged]


def build_confounding_table(
    results: MethodResults, cohorts: Sequence[EvaluationCohort]
) -> pd.DataFrame:
    """Return leaks.tsv: each score's association with each covariate, given the outcome.

    A score is flagged if it increases with the covariates' own prediction of the outcome, because
    part of its unadjusted discrimination is then theirs. Several outputs share `FLAG_P_VALUE`.
    """
    rows: list[list[object]] = []
    for cohort in cohorts:
        if cohort.is_evaluable and not cohort.covariates.columns.empty:
            outputs = list_evaluable_outputs(cohort)
            for output in outputs:
                rows += _audit_output(results, cohort, output, FLAG_P_VALUE / len(outputs))
    output_key = list_output_keys(cohorts[0].outcome)[0]
    return pd.DataFrame(rows, columns=[*KEY_COLUMNS, *output_key, *COLUMNS])
