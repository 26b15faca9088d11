"""Read a published weight table, or one of `biomm export`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biomm.data.scales import Scale, detect_scale, is_methylation
from biomm.io.delimited import normalize_name, select_summary_names
from biomm.io.feature_ids import normalize_ids
from biomm.io.frames import unescape_formulas
from biomm.io.tables import check_unique, find_column, get_column, parse_numbers, read_table
from biomm.methods.external.config import ExternalScoreConfig, Link, TableScale
from biomm.methods.external.weight_table import (
    CLASS_SEPARATOR,
    COEFFICIENT_COLUMN,
    INTERCEPT,
    MEAN_COLUMN,
    TERM_COLUMN,
    WeightTable,
)
from biomm.utils.config import validate_config
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath, read_json

TERM_COLUMNS = (TERM_COLUMN, "CpG", "CpG_site", "probe", "Probe_ID", "IlmnID", "feature", "term")
# Not "beta" or "effect": in an EWAS table these are marginal effects, or mean methylation.
COEFFICIENT_COLUMNS = (COEFFICIENT_COLUMN, "weight", "weights", "coefficient", "coef")
MEAN_COLUMNS = (MEAN_COLUMN, "medianByCpG", "Mean_Beta_Value", "median")
HORVATH_INTERCEPT = 0.695507258  # identifies the table of Horvath (2013), which names no link


@dataclass(frozen=True)
class ExportMetadata:
    """The keys of an exported weights.metadata.json that apply the table."""

    link: Link | None = None
    scale: TableScale | None = None
    covariate_terms: tuple[str, ...] = ()
    horizon: float | None = None


def _read_metadata(path: StrPath | None) -> ExportMetadata:
    if path is None:
        return ExportMetadata()
    try:
        content = read_json(path)
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not the metadata of `biomm export` ({error}).") from error
    return validate_config(ExportMetadata, content, str(path))


def _read_terms(path: StrPath, value_columns: Sequence[str]) -> pd.DataFrame:
    """Return the table at `path`, indexed by its terms as they are spelled there."""
    table = read_table(path, [*TERM_COLUMNS, *value_columns])
    column = find_column(table.columns, *TERM_COLUMNS) or table.columns[0]
    is_footnote = table.notna().sum(axis=1).eq(1) & table[column].str.contains(" ", na=False)
    table = table[~is_footnote]
    if table[column].isna().any():
        raise InputError(f"Column {column!r} of {path} is empty in a row that has a value.")
    terms = unescape_formulas(table[column])
    terms = terms.mask(terms.map(normalize_name) == INTERCEPT, INTERCEPT)
    check_unique(terms, "term", path)
    return table.drop(columns=column).set_axis(pd.Index(terms, dtype=str))


def _parse_column(values: pd.Series, path: StrPath, is_required: bool) -> pd.Series:
    numbers = parse_numbers(values)
    invalid = values[numbers.isna() & (values.notna() | is_required)]
    if len(invalid):
        raise InputError(
            f"Column {values.name!r} of {path} has a missing or non-numeric value for "
            f"{format_examples(invalid.index, 3)}: {format_examples(invalid.fillna(''), 3)}."
        )
    return numbers


def _select_coefficients(table: pd.DataFrame, path: StrPath, column: str | None) -> pd.DataFrame:
    """Return terms x outputs. In a named `column`, a missing value is a term of another model."""
    if column:
        return _parse_column(get_column(table, path, column), path, False).fillna(0).to_frame()
    prefix = COEFFICIENT_COLUMN + CLASS_SEPARATOR
    columns = [name for name in table.columns if name.startswith(prefix)]
    if not columns:
        name = find_column(table.columns, *COEFFICIENT_COLUMNS)
        if name is None:
            raise InputError(
                f"{path} has no column of coefficients named {format_examples(COEFFICIENT_COLUMNS)}"
                f". Set the score's `column` to one of {format_examples(table.columns, 25)}."
            )
        columns = [name]
    return pd.DataFrame(
        {name.removeprefix(prefix): _parse_column(table[name], path, True) for name in columns}
    )


def _select_means(table: pd.DataFrame, path: StrPath, means_path: StrPath | None) -> pd.Series:
    if means_path is not None:
        table, path = _read_terms(means_path, MEAN_COLUMNS), means_path
        names = list(table.columns) if table.shape[1] == 1 else MEAN_COLUMNS
        return _parse_column(get_column(table, path, *names), path, False)
    if column := find_column(table.columns, *MEAN_COLUMNS):
        return _parse_column(table[column], path, False)
    return pd.Series(np.nan, table.index)


def _infer_scale(means: pd.Series, path: StrPath) -> TableScale:
    if not is_methylation(means.index):
        return "unchanged"
    moments = pd.DataFrame({"mean": means.dropna(), "std": 0.0})
    if len(moments) and detect_scale(moments) not in (Scale.BETAS, Scale.FRACTIONS):
        raise InputError(
            f"The means of {path} range from {means.min():.3g} to {means.max():.3g}, so they are "
            "not betas. Set the score's `scale`."
        )
    return "betas"


def read_weight_table(files: Mapping[str, StrPath], config: ExternalScoreConfig) -> WeightTable:
    """Read the file `weights`, with `means` and `metadata` if `files` has them.

    Terms whose coefficient is 0 are dropped. The coefficients of replicate probes are summed,
    because a cohort holds the replicates' mean.
    """
    path = files["weights"]
    metadata = _read_metadata(files.get("metadata"))
    table = _read_terms(path, [config.column] if config.column else COEFFICIENT_COLUMNS)
    table = table.drop(index=select_summary_names(table.index))
    coefficients = _select_coefficients(table, path, config.column)
    intercepts = coefficients.reindex([INTERCEPT], fill_value=0).to_numpy(float)[0]
    is_horvath = abs(intercepts[0] - HORVATH_INTERCEPT) < 1e-6 or (
        "CoefficientTrainingShrunk" in table and "medianByCpGYoung" in table
    )
    default_link: Link | None = None
    if INTERCEPT in coefficients.index or config.intercept is not None:
        default_link = "horvath" if is_horvath else "identity"
    if config.intercept is not None:
        intercepts = np.full_like(intercepts, config.intercept)
    coefficients = coefficients[coefficients.any(axis=1) & (coefficients.index != INTERCEPT)]
    if coefficients.empty:
        raise InputError(f"{path} has no term with a nonzero coefficient.")
    means = _select_means(table, path, files.get("means"))
    coefficients = coefficients.groupby(_normalize_terms(coefficients.index), sort=False).sum()
    means = means.groupby(_normalize_terms(means.index)).mean().reindex(coefficients.index)
    return WeightTable(
        coefficients,
        intercepts,
        means,
        link=config.link or metadata.link or default_link,
        scale=config.scale or metadata.scale or _infer_scale(means, path),
        covariate_terms=tuple(term for term in metadata.covariate_terms if term in means.index),
        horizon=metadata.horizon,
    )


def _normalize_terms(terms: pd.Index) -> pd.Index:
    return pd.Index(normalize_ids(terms.to_series()), dtype=str, name=None)
