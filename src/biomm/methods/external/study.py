"""Compute a study's external scores in all of its cohorts. No test label is read."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomm.io.tables import normalize_values
from biomm.methods import Predictor
from biomm.methods.external.config import ExternalScoreConfig
from biomm.methods.external.method import External, StudyScores, predict_external
from biomm.methods.external.reader import read_weight_table
from biomm.methods.external.scoring import apply_weight_table, build_weight_categories_table
from biomm.methods.external.terms import UnadjustedCohort
from biomm.methods.external.weight_table import OUTCOME_LINKS, WeightTable
from biomm.methods.results import MethodResult
from biomm.outcomes import get_outcome_type
from biomm.outcomes.base import Outcome
from biomm.outcomes.config import OutcomeConfig
from biomm.preprocessing.split_data import SplitData
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
from biomm.utils.qc_log import QcLog


class ScoringInputs(NamedTuple):
    cohorts: Sequence[UnadjustedCohort]  # in the order of the study's samples
    outcome: OutcomeConfig
    splits: Sequence[SplitData]  # empty in a study without training
    pairs: pd.DataFrame  # each `category` and `feature`
    category_names: pd.DataFrame
    feature_count: int  # of the study


def _find_class_columns(table: WeightTable, class_names: Sequence[str]) -> np.ndarray | None:
    """Return the index of each class's coefficients, or None unless the table has just these."""
    columns = pd.Index(normalize_values(table.coefficients.columns.to_series()))
    indices = columns.get_indexer_for(normalize_values(pd.Series(class_names, dtype=str)))
    return indices if sorted(indices) == list(range(len(columns))) else None


def _get_outcome_parameters(inputs: ScoringInputs) -> dict[str, Any]:
    """Without training they come from the config, and a default horizon is 0."""
    if inputs.splits:
        return inputs.splits[0].training.outcome.get_parameters()
    outcome_type = get_outcome_type(inputs.outcome)
    no_labels = outcome_type.read_labels(pd.DataFrame(columns=list(outcome_type.label_columns)))
    return outcome_type.from_labels(no_labels, inputs.outcome).get_parameters()


def _orient_scores(
    table: WeightTable,
    scores: np.ndarray,
    is_reversed: bool,
    outcome_type: type[Outcome],
    parameters: Mapping[str, Any],
) -> StudyScores:
    class_names = parameters.get("class_names", [])
    link = "identity" if table.link == "horvath" else table.link  # its scores are already ages
    has_same_link = link == OUTCOME_LINKS[outcome_type.name]
    if scores.shape[1] > 1:
        if (indices := _find_class_columns(table, class_names)) is None:
            raise InputError(
                f"it has coefficients for the classes {format_examples(table.coefficients)}, which "
                "differ from outcome.classes. Select one with the score's `column`."
            )
        scores = scores[:, indices]
    if is_reversed:
        return StudyScores(-scores, False)
    has_same_outputs = scores.shape[1] == (len(class_names) or 1)
    has_same_horizon = table.horizon == parameters.get("horizon")
    return StudyScores(scores, has_same_link and has_same_outputs and has_same_horizon)


def _run_score(
    name: str, method: External, table: WeightTable, inputs: ScoringInputs, qc_log: QcLog
) -> tuple[MethodResult, dict[str, pd.DataFrame]]:
    parts = {}
    for source in inputs.cohorts:
        cohort_log = QcLog(source.cohort.name)
        try:
            part = apply_weight_table(table, source, method.config.min_coverage, name, cohort_log)
        except InputError as error:
            raise InputError(f"in the cohort {source.cohort.name}, {error}") from error
        parts[source.cohort.name] = part
        qc_log.records += cohort_log.records
    scores = np.vstack([part.scores for part in parts.values()])
    if not np.ptp(scores, axis=0).any():
        raise InputError(f"it is {scores[0, 0]:g} in every sample.")
    outcome_type = get_outcome_type(inputs.outcome)
    parameters = _get_outcome_parameters(inputs)
    oriented = _orient_scores(table, scores, method.config.reverse, outcome_type, parameters)
    if not all(part.has_level for part in parts.values()):
        oriented = oriented._replace(is_linear_predictor=False)
    output_count = len(parameters.get("class_names", [None]))
    result = predict_external(method, oriented, outcome_type, output_count, inputs.splits)

    columns = [f"score_{name}" for name in table.coefficients] if scores.shape[1] > 1 else ["score"]
    keys = [(item.cohort.name, sample) for item in inputs.cohorts for sample in item.cohort.samples]
    index = pd.MultiIndex.from_tuples(keys, names=["cohort", "sample"])
    deviations = pd.concat([part.standard_deviations for part in parts.values()], axis=1)
    return result, {
        "external_scores": pd.DataFrame(scores, index, columns).reset_index(),
        "external_coverage": pd.DataFrame(
            {"cohort": cohort, **part.coverage} for cohort, part in parts.items()
        ),
        "external_categories": build_weight_categories_table(
            table,
            deviations.mean(axis=1),
            inputs.pairs,
            inputs.category_names,
            inputs.feature_count,
        ),
    }


def run_external_scores(
    sections: Mapping[str, ExternalScoreConfig],
    files: Mapping[str, Mapping[str, StrPath]],
    inputs: ScoringInputs,
    qc_log: QcLog,
) -> tuple[dict[Predictor, MethodResult], dict[str, pd.DataFrame]]:
    """Return each score's result, and the tables `external_*`. The mappings are by score ID."""
    results = {}
    parts: dict[str, dict[Predictor, pd.DataFrame]] = {}
    for name, config in sections.items():
        predictor = Predictor("external", name)
        try:
            weights = read_weight_table(files[name], config)
            results[predictor], tables = _run_score(name, External(config), weights, inputs, qc_log)
        except InputError as error:
            raise InputError(f"Cannot evaluate external_scores.{name}: {error}") from error
        for table_name, table in tables.items():
            parts.setdefault(table_name, {})[predictor] = table
    keys = list(Predictor._fields)
    return results, {
        name: pd.concat(tables, names=keys).reset_index(keys) for name, tables in parts.items()
    }
