"""Write data frames: Parquet between workflow steps, and TSV for results."""

from collections.abc import Mapping, Sequence

import pandas as pd

from biomm.utils.files import StrPath, atomic_write

FORMULA_CHARACTERS = "=+-@\t\r"
FORMULA_START = r"^(?=[=+\-@\t\r])(?![+-]?[\d.]+$)"
GZIP_OPTIONS = {"method": "gzip", "compresslevel": 1, "mtime": 0}
P_VALUE_COLUMN = r"p_value$|^fdr$"
MIN_P_VALUE = 1e-300  # a tail probability can underflow, but none is 0


def read_frame(path: StrPath) -> pd.DataFrame:
    return pd.read_parquet(path)


def write_frame(path: StrPath, frame: pd.DataFrame) -> None:
    with atomic_write(path) as temporary_path:
        frame.to_parquet(temporary_path)


def _escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    escaped = frame.reset_index(drop=True)
    for column in escaped.select_dtypes(["object", "string"]):
        text = escaped[column].astype("string")
        is_candidate = text.str[:1].isin(list(FORMULA_CHARACTERS))  # faster than the pattern
        replacements = text[is_candidate].str.replace(FORMULA_START, "'", regex=True)
        escaped[column] = text.mask(is_candidate, replacements)
    escaped.columns = escaped.columns.astype(str).str.replace(FORMULA_START, "'", regex=True)
    return escaped


def unescape_formulas(text: pd.Series) -> pd.Series:
    """Remove the apostrophe that `write_result` prefixes to a formula."""
    return text.str.replace("^'" + FORMULA_START.removeprefix("^"), "", regex=True)


def write_result(
    path: StrPath, frame: pd.DataFrame, separator: str = "\t", digit_count: int = 7
) -> None:
    """Write `frame` without its index, compressed if `path` ends in .gz."""
    with atomic_write(path) as temporary_path:
        _escape_formulas(frame).to_csv(
            temporary_path,
            sep=separator,
            index=False,
            na_rep="NA",
            float_format=f"%.{digit_count}g",
            compression=GZIP_OPTIONS if temporary_path.suffix == ".gz" else None,
        )


def write_tables(
    paths: Mapping[str, str | Sequence[str]], tables: Mapping[str, pd.DataFrame], simulated: bool
) -> None:
    """Write each table to its path or paths. With `simulated`, a TSV gains the column `data`."""
    for name, table in tables.items():
        table = table.assign(**table.filter(regex=P_VALUE_COLUMN).clip(lower=MIN_P_VALUE))
        destination = paths[name]
        table_paths = [destination] if isinstance(destination, str) else destination
        for path in table_paths:
            if path.endswith(".parquet"):
                write_frame(path, table.reset_index(drop=True))
            else:
                write_result(path, table.assign(data="simulated") if simulated else table)
