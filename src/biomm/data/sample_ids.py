"""Select the column of a sample table that identifies its samples, and match it to a matrix."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from biomm.data.config import CohortConfig
from biomm.io.h5ad import OBS_NAMES
from biomm.io.identifiers import extract_id, match_ids
from biomm.io.tables import check_unique, find_column, get_column
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
lazy from biomm.io.matrices.ingest import read_matrix_names

ID_COLUMNS = (OBS_NAMES, "sample", "sample_id", "SID", "Basename", "Sample_Name")
SLIDE_COLUMNS = ("Sentrix_ID", "SentrixBarcode_A", "Sentrix_Barcode", "Slide")
ARRAY_COLUMNS = ("Sentrix_Position", "SentrixPosition_A", "Array")


def format_platform_hint(table: pd.DataFrame) -> str:
    """Return a sentence that names the setting `platform` if `table` spans several, or ""."""
    if "platform_id" not in table or table["platform_id"].nunique() < 2:
        return ""
    platforms = format_examples(table["platform_id"].dropna())
    return f" The series has the platforms {platforms}: select one with `platform`."


def _list_alternative_ids(table: pd.DataFrame) -> list[pd.Series]:
    """Return the complete and unique IDs that a sample sheet offers, in order of preference."""
    alternatives = [table[column] for name in ID_COLUMNS if (column := find_column(table, name))]
    slide_column = find_column(table.columns, *SLIDE_COLUMNS)
    array_column = find_column(table.columns, *ARRAY_COLUMNS)
    if slide_column and array_column:
        sentrix_ids = table[slide_column].str.removesuffix(".0") + "_" + table[array_column]
        alternatives.append(sentrix_ids.rename(f"{slide_column} and {array_column}"))
    return [ids for ids in alternatives if ids.notna().all() and ids.is_unique]


def _select_ids(table: pd.DataFrame, path: StrPath, cohort: CohortConfig) -> pd.Series:
    if cohort.sample_column:
        return get_column(table, path, cohort.sample_column)
    default = table[find_column(table.columns, *ID_COLUMNS) or table.columns[0]]
    alternatives = [ids for ids in _list_alternative_ids(table) if ids.name != default.name]
    if not alternatives or cohort.sample_pattern:
        return default
    is_valid = default.notna().all() and default.is_unique
    if cohort.matrix and (matrix_path := Path(cohort.matrix).expanduser()).is_file():
        candidates = [default, *alternatives] if is_valid else alternatives
        names = read_matrix_names(matrix_path, list(pd.concat(candidates).unique()))
        for ids in candidates:
            if len(match_ids(list(ids), names)):
                return ids
    # Technical replicates share a name, but not a position on a slide.
    if not is_valid and alternatives[-1].name not in table:
        return alternatives[-1]
    return default


def index_by_id(table: pd.DataFrame, path: StrPath, cohort: CohortConfig) -> pd.DataFrame:
    """Index `table` by `cohort.sample_column`, or else by the IDs that `cohort.matrix` uses."""
    ids = _select_ids(table, path, cohort)
    cause = "is empty"
    if pattern := cohort.sample_pattern:
        extracted = ids.map(lambda value: extract_id(pattern, value), na_action="ignore")
        if extracted.notna().any():  # or else the pattern is for the matrix's names
            ids = extracted
            cause = f"does not match {pattern!r}"
    if ids.isna().any():
        rows = table[ids.isna()].apply(lambda row: ", ".join(row.dropna()[:3]), axis=1)
        raise InputError(
            f"{path}: the sample ID in {ids.name!r} {cause} in the rows {format_examples(rows)}."
        )
    try:
        check_unique(ids, "sample ID", path)
    except InputError as error:
        raise InputError(f"{error}{format_platform_hint(table)}") from None
    return table.set_axis(pd.Index(ids, dtype=str).rename(None))


def match_samples(samples: pd.DataFrame, names: Sequence[str], source: str) -> pd.Series:
    """Map the IDs of `samples` to the `names` of the matrix `source`, or raise if none matches."""
    id_columns = [samples.index.to_series()]
    if not samples.attrs.get("sample_column"):
        id_columns += _list_alternative_ids(samples)
    for ids in id_columns:
        matches = match_ids(list(ids), names, samples.attrs.get("sample_pattern"))
        if len(matches):
            sample_by_id = pd.Series(samples.index, list(ids))
            return matches.set_axis(list(sample_by_id[matches.index]))
    examples = " or ".join(dict.fromkeys(format_examples(ids, 3) for ids in id_columns))
    raise InputError(
        f"{source} and {samples.attrs['source']} have no shared samples. The matrix has "
        f"{format_examples(names, 3)}, and the table has {examples}. Name the table's column of "
        "IDs in `sample_column`, or extract the IDs from both files with `sample_pattern`."
        + format_platform_hint(samples)
    )
