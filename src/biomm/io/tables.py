"""Read user-supplied tables. Every value stays text until a caller converts it."""

import csv
import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile

import pandas as pd
import pyarrow as pa

from biomm.io.delimited import (
    HEADER_SEARCH_ROWS,
    MISSING_VALUES,
    detect_delimiter,
    find_header_row,
    normalize_name,
    skip_comments,
    split_rows,
)
from biomm.io.encoding import decode_bytes
from biomm.io.numbers import NumberEvidence, convert_numbers, mask_missing_text
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath, open_binary

MAX_TABLE_BYTES = 2**30


def _build_size_error(path: StrPath) -> InputError:
    return InputError(f"{path} is larger than the limit for a table, 1 GiB.")


def read_text(path: StrPath) -> str:
    """Return the text of a plain or compressed file of at most `MAX_TABLE_BYTES`."""
    with open_binary(path) as stream:
        content = stream.read(MAX_TABLE_BYTES + 1)
    if len(content) > MAX_TABLE_BYTES:
        raise _build_size_error(path)
    return str(decode_bytes(content, path))


def is_workbook(path: StrPath) -> bool:
    return str(path).lower().endswith((".xlsx", ".xlsm", ".xls"))


def read_workbook_rows(path: StrPath) -> list[list[str]]:
    """Return the rows of the first sheet. A cell that holds an error is empty."""
    try:
        with zipfile.ZipFile(path) as archive:
            byte_count = sum(member.file_size for member in archive.infolist())
        if byte_count <= MAX_TABLE_BYTES:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions
                sheet = pd.read_excel(
                    path, header=None, dtype=str, na_filter=False, engine="openpyxl"
                )
            return sheet.fillna("").to_numpy().tolist()
    except Exception as error:  # openpyxl passes on those of zipfile, zlib and the XML parser
        raise InputError(
            f"{path} is not an xlsx workbook ({error}). Save it as xlsx or CSV."
        ) from error
    raise _build_size_error(path)


def _read_delimited_rows(path: StrPath) -> tuple[list[list[str]], str]:
    """Return the rows and their delimiter."""
    lines = list(skip_comments(io.StringIO(read_text(path), newline="")))
    delimiter = detect_delimiter(list(islice(filter(str.strip, lines), HEADER_SEARCH_ROWS)))
    try:
        return split_rows(lines, delimiter, path), delimiter
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV or TSV table: {error}.") from error


def _select_data_section(rows: list[list[str]]) -> list[list[str]]:
    """Return the [Data] section of an Illumina sample sheet, or else all rows."""
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        if row[0].strip().casefold() == "[data]":
            return list(takewhile(lambda row: not row[0].startswith("["), rows[index + 1 :]))
    return rows


def _check_header(header: list[str], body: list[list[str]], path: StrPath) -> None:
    for row in body:
        if len(row) > len(header) and "".join(row[len(header) :]).strip():
            raise InputError(
                f"{path}: row {row[0]!r} has {len(row)} fields, and the header has {len(header)}."
            )
    if duplicates := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has more than one column named {format_examples(duplicates)}.")


def read_table(path: StrPath, expected: Sequence[str] = ()) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file. The `expected` column names help to locate the header."""
    if is_workbook(path):
        rows = read_workbook_rows(path)
        delimiter = ""
    else:
        rows, delimiter = _read_delimited_rows(path)
    rows = _select_data_section([row for row in rows if "".join(row).strip()])
    if len(rows) < 2:
        raise InputError(f"{path} has no rows of data.")
    header_index = find_header_row(rows[:HEADER_SEARCH_ROWS], expected)
    header = [name.strip() for name in rows[header_index]]
    body = rows[header_index + 1 :]
    if all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
        header = ["", *header]  # R's write.table omits the header field of the row names
    _check_header(header, body, path)
    width = len(header)
    body = [row if len(row) == width else (row + [""] * width)[:width] for row in body]
    table = mask_missing_values(pd.DataFrame(body, columns=range(width)))
    table.columns = [name or f"column {index + 1}" for index, name in enumerate(header)]
    table = table.loc[:, table.notna().any().to_numpy() | [bool(name) for name in header]]
    table.attrs = {"source": str(path), "delimiter": delimiter}  # for `parse_numbers`
    return table


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """Return the column that matches the earliest of `names`, exactly or after normalization."""
    columns = list(columns)
    for name in names:
        if name in columns:
            return name
        matches = [column for column in columns if normalize_name(column) == normalize_name(name)]
        if len(matches) == 1:
            return matches[0]
    return None


def get_column(table: pd.DataFrame, path: StrPath, *names: str) -> pd.Series:
    """Return the column that `find_column` selects, or raise an InputError that names `path`."""
    column = find_column(table.columns, *names)
    if column is None:
        expected = " or ".join(map(repr, names))
        similar = [name for name in table if normalize_name(names[0]) in normalize_name(name)]
        columns = format_examples([*similar, *table.columns], 25)
        hint = " Only the first sheet is read." if is_workbook(path) else ""
        raise InputError(f"{path} has no column {expected}. Its columns: {columns}.{hint}")
    return table[column]


def mask_missing_values(table: pd.DataFrame) -> pd.DataFrame:
    """Strip every value, and replace those in `MISSING_VALUES`, in any letter case, by NA."""
    stripped = table.astype("string").apply(lambda values: values.str.strip())
    spellings = [spelling.lower() for spelling in MISSING_VALUES]
    return stripped.mask(stripped.apply(lambda values: values.str.lower().isin(spellings)))


def parse_numbers(values: pd.Series) -> pd.Series:
    """Parse a column of finite numbers. Other text becomes NaN.

    Raises an InputError for a number such as 1,234 if the column does not show its meaning.
    """
    texts = mask_missing_text(pa.array(values.astype("string").to_numpy(na_value=""), pa.string()))
    evidence = NumberEvidence(values.attrs.get("delimiter", ""))
    evidence.add(texts)
    source = f"Column {values.name!r} of {values.attrs.get('source', 'the table')}"
    converted = convert_numbers(texts, evidence.infer_format(), source)
    numbers = pd.Series(converted.to_numpy(zero_copy_only=False), values.index, name=values.name)
    return numbers.mask(numbers.abs() == float("inf"))


def normalize_values(values: pd.Series) -> pd.Series:
    """Return one spelling for 'Case' and 'case ', and for 1, 1.0 and 1,0."""
    text = values.astype("string").str.normalize("NFKC").str.strip().str.casefold()
    plain_text = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    numbers = pd.to_numeric(plain_text, errors="coerce").astype(float)
    return text.mask(numbers.abs() < float("inf"), numbers.map("{:.15g}".format))


def check_unique(ids: Iterable[str], description: str, path: StrPath) -> None:
    index = pd.Index(ids)
    if index.has_duplicates:
        duplicates = format_examples(index[index.duplicated()])
        raise InputError(f"{path} has the duplicate {description} {duplicates}.")
