"""Read the values of a weight table's terms from a cohort, on the table's scale."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.data import MAIN_LAYER
from biomm.data.cohort import Cohort
from biomm.data.covariates.measured import MISSING_LEVEL, parse_covariate
from biomm.data.layers import list_layer_features
from biomm.data.scales import (
    METHYLATION_SCALES,
    Scale,
    compute_moments,
    convert_methylation,
    detect_scale,
    is_methylation,
    select_evenly,
)
from biomm.io.feature_ids import get_id_type
from biomm.io.store import iter_blocks
from biomm.io.tables import find_column
from biomm.methods.external.weight_table import (
    LEVEL_SEPARATOR,
    METHYLATION_TABLE_SCALES,
    WeightTable,
)
from biomm.utils.errors import InputError, format_examples


class UnadjustedCohort(NamedTuple):
    """All that an external score reads of a cohort. It has no outcome."""

    cohort: Cohort  # with every feature of its matrix, including those that the study excludes
    samples: pd.DataFrame  # the sample table, as text
    covariates: pd.DataFrame  # the study's, along `cohort.samples`


def _detect_cohort_scale(cohort: Cohort) -> Scale:
    features = select_evenly(list_layer_features(cohort, MAIN_LAYER))
    return detect_scale(compute_moments(cohort.read_frame(features)))


def _iter_feature_blocks(
    table: WeightTable, cohort: Cohort, terms: pd.Index
) -> Iterator[pd.DataFrame]:
    source_scale = _detect_cohort_scale(cohort)
    table_scale = METHYLATION_TABLE_SCALES.get(table.scale)
    if table_scale and source_scale not in METHYLATION_SCALES:
        raise InputError(
            f"its coefficients apply to {table_scale}, and {cohort.source} has {source_scale}. "
            "Use unadjusted values, or set the score's `scale`."
        )
    main_features = set(list_layer_features(cohort, MAIN_LAYER))
    has_layers = bool(cohort.store.metadata.get("layers"))
    for rows in iter_blocks(len(terms), len(cohort.samples)):
        values = cohort.read_frame(list(terms[rows]))
        if table_scale:
            is_converted = values.index.isin(main_features) | (not has_layers)
            converted = convert_methylation(values[is_converted], source_scale, table_scale)
            values.loc[is_converted] = converted
        elif table.scale == "standardized":
            centered = values.sub(values.mean(axis=1), axis=0)
            values = centered.div(centered.std(axis=1).where(lambda std: std > 0, 1), axis=0)
        yield values


def _find_covariate(source: UnadjustedCohort, name: str, is_categorical: bool) -> pd.Series | None:
    """Prefer the sample table, in which missing values are not yet imputed."""
    if column := find_column(source.samples.columns, name):
        values = source.samples[column][source.cohort.samples]
        return parse_covariate(values, is_categorical, source.samples.attrs["source"])
    return source.covariates.get(name)


def _read_covariate_terms(
    table: WeightTable, source: UnadjustedCohort, terms: pd.Index
) -> pd.DataFrame:
    """Return those of `terms` that name a covariate, or one of its levels."""
    levels_by_name: dict[str, dict[str, str]] = {}
    for term in terms:
        name, _, level = term.partition(LEVEL_SEPARATOR)
        levels_by_name.setdefault(name, {})[term] = level
    rows = {}
    for name, levels in levels_by_name.items():
        is_categorical = any(levels.values())
        values = _find_covariate(source, name, is_categorical)
        if values is None:
            continue
        if not is_categorical:
            if values.dtype != float:
                raise InputError(
                    f"its term {name!r} is numeric, and that column has the levels "
                    f"{format_examples(values.dropna())}. Name the term {name}=<level>."
                )
            rows[name] = values
            continue
        spellings = parse_covariate(pd.Series(levels, name=name), True, "the weight table")
        is_known = values.notna() & (values != MISSING_LEVEL)
        if np.isclose(table.means[list(levels)].sum(), 1):  # no reference level is left out
            is_known &= values.isin(spellings)
        if not values[is_known].isin(spellings).any() and values.nunique() > 1:
            raise InputError(
                f"it has the terms {format_examples(levels)}, and that column has the levels "
                f"{format_examples(values.dropna())}. Use the same coding in both."
            )
        for term, spelling in spellings.items():
            rows[str(term)] = values.isin([spelling]).astype(float).where(is_known)
    return pd.DataFrame(rows, source.cohort.samples, dtype=float).T


def iter_term_blocks(table: WeightTable, source: UnadjustedCohort) -> Iterator[pd.DataFrame]:
    """Yield blocks of terms x samples, omitting the features that the cohort lacks."""
    terms = table.coefficients.index
    is_feature = source.cohort.store.get_row_indices(terms) >= 0
    if is_feature.any():
        yield from _iter_feature_blocks(table, source.cohort, terms[is_feature])
    required = list(table.covariate_terms)
    candidates = terms[~is_feature]
    if is_methylation(terms):
        required += [term for term in candidates if _is_plain_name(term)]
    # A gene such as AGER or SI can share its name with a column, but is not that covariate.
    is_covariate = candidates.isin(required) | candidates.str.contains(LEVEL_SEPARATOR)
    is_covariate |= candidates.isin(source.covariates.columns)
    covariates = _read_covariate_terms(table, source, candidates[is_covariate])
    if absent := list(candidates[is_covariate].difference(covariates.index)):
        raise InputError(
            f"its terms {format_examples(absent)} are neither features of {source.cohort.source} "
            f"nor columns of {source.samples.attrs['source']} other than the outcome. A covariate "
            "that biomm estimates must be in adjust.covariates."
        )
    yield covariates


def _is_plain_name(term: str) -> bool:
    """Return whether `term` is neither a probe, a variant nor a feature of a further layer."""
    return get_id_type(term) == "name" and "::" not in term and not term.startswith("ch.")
