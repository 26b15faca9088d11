"""Read the tables of `annotation.feature_priors`, and match them to a study's features."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from biomm.data.feature_priors import FeaturePriors
from biomm.data.layers import get_prefix
from biomm.data.overlap import check_overlap
from biomm.io.feature_ids import normalize_ids
from biomm.io.tables import find_column, parse_numbers, read_table
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
from biomm.utils.qc_log import QcLog

# The names of biomm's own results, limma, DESeq2, edgeR, METAL and the EWAS Catalog.
Z_COLUMNS = ("z", "z_score", "t", "t_statistic", "stat", "statistic")
EFFECT_COLUMNS = ("effect", "beta", "estimate", "coefficient", "logFC", "log2FoldChange")
ERROR_COLUMNS = ("standard_error", "se", "stderr", "std_error", "lfcSE")
P_COLUMNS = ("p_value", "p", "pval")
MIN_P_VALUE = 1e-300


def _select_ids(table: pd.DataFrame, features: pd.Series, prefix: str) -> pd.Series:
    """Return the normalized IDs of the column that matches most `features`, or else the first."""
    columns = [table[name].str.removeprefix(prefix) for name in table]
    # A column of counts can match Entrez IDs by chance, but has few distinct values.
    match_counts = [values[values.isin(features)].nunique() for values in columns]
    return normalize_ids(columns[np.argmax(match_counts)])


def _parse_column(table: pd.DataFrame, name: str) -> pd.Series:
    numbers = parse_numbers(table[name])
    is_invalid = table[name].notna() & numbers.isna()
    if is_invalid.any():
        raise InputError(
            f"Column {name!r} of {table.attrs['source']} has values that are not finite numbers: "
            f"{format_examples(table[name][is_invalid])}."
        )
    return numbers


def _check_values(values: pd.Series, is_invalid: pd.Series, source: str, expected: str) -> None:
    if is_invalid.any():
        raise InputError(
            f"Column {values.name!r} of {source} must hold {expected}, but has "
            f"{format_examples(values[is_invalid].astype(str))}."
        )


def _parse_z_scores(table: pd.DataFrame) -> tuple[pd.Series, bool, str] | None:
    """Return z-scores, whether they are signed, and their columns, if `table` has statistics."""
    source = table.attrs["source"]
    z_name, effect_name, error_name, p_name = (
        find_column(table.columns, *names)
        for names in (Z_COLUMNS, EFFECT_COLUMNS, ERROR_COLUMNS, P_COLUMNS)
    )
    if z_name:
        z_scores = _parse_column(table, z_name)
        return z_scores, bool((z_scores < 0).any()), repr(z_name)
    if effect_name and error_name:
        errors = _parse_column(table, error_name)
        _check_values(errors, errors < 0, source, "standard errors of at least 0")
        z_scores = _parse_column(table, effect_name) / errors.mask(errors == 0)
        return z_scores, True, f"{effect_name!r} and {error_name!r}"
    if not p_name:
        return None
    p_values = _parse_column(table, p_name)
    _check_values(p_values, (p_values < 0) | (p_values > 1), source, "p-values from 0 to 1")
    magnitudes = -ndtri(p_values.clip(MIN_P_VALUE) / 2)
    if effect_name:
        signs = np.sign(_parse_column(table, effect_name))
        return magnitudes * signs, True, f"{effect_name!r} and {p_name!r}"
    return magnitudes, False, repr(p_name)


def _find_value_column(table: pd.DataFrame) -> str:
    """Return the one column of `table` that holds mostly numbers."""
    names = [name for name in table if 2 * parse_numbers(table[name]).count() > table[name].count()]
    if len(names) != 1:
        raise InputError(
            f"{table.attrs['source']} must have a column z, the columns effect and standard_error, "
            "a column p_value, or exactly one numeric column beside the feature IDs. It has "
            f"{format_examples(table.columns, 25) or 'no other column'}."
        )
    return names[0]


def read_prior_table(
    path: StrPath, features: Sequence[str], qc_log: QcLog, prefix: str = ""
) -> FeaturePriors:
    """Return the evidence of the table `path` on `features`. Rows of one feature are averaged.

    The table's IDs may start with the layer's `prefix`.
    """
    table = read_table(path)
    keys = normalize_ids(pd.Series(features, dtype=str))
    ids = _select_ids(table, keys, prefix)
    remedy = "Set annotation.feature_priors to a table with a header and the matrix's IDs."
    check_overlap(ids.dropna(), keys, str(path), "features", remedy)
    table = table.drop(columns=ids.name)
    if statistics := _parse_z_scores(table):
        values, is_signed, description = statistics
    else:
        name = _find_value_column(table)
        values, description = _parse_column(table, name), repr(name)
    matched = values.groupby(ids).mean().reindex(keys)
    if matched.nunique() < 2:
        raise InputError(
            f"{path} has fewer than 2 distinct values of {description} for the study's features."
        )
    if statistics:
        priors = FeaturePriors.from_z_scores(matched.to_numpy(float), is_signed)
    else:
        priors = FeaturePriors.from_values(matched.to_numpy(float))
    reason = (
        f"{path}: {'signed' if priors.is_signed else 'unsigned'} evidence from {description} for "
        f"{matched.count():,} of {len(keys):,} features"
    )
    qc_log.add("check", ["feature priors"], "done", reason, code="feature_prior_matches")
    return priors


def read_feature_priors(
    paths: Mapping[str, StrPath], layers: Mapping[str, Sequence[str]], qc_log: QcLog
) -> FeaturePriors:
    """Return the evidence on the features of all `layers`. `paths` has the tables of some."""
    parts = [
        read_prior_table(paths[layer], features, qc_log, get_prefix(layer))
        if layer in paths
        else FeaturePriors.from_z_scores(np.full(len(features), np.nan), is_signed=False)
        for layer, features in layers.items()
    ]
    return FeaturePriors(
        np.concatenate([part.magnitudes for part in parts]),
        np.concatenate([part.signs for part in parts]),
    )
