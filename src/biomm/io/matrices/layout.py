"""Detect a text matrix's layout from its first lines."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from biomm.io.delimited import (
    HEADER_SEARCH_ROWS,
    count_filled_fields,
    detect_delimiter,
    find_header_row,
    skip_comments,
    split_line,
)
from biomm.io.encoding import convert_to_utf8
from biomm.io.matrices.columns import (
    ColumnRoles,
    Expectation,
    classify_columns,
    select_name_column,
)
from biomm.io.numbers import NumberEvidence, NumberFormat, find_non_numeric, mask_missing_text
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

TABLE_BEGIN = "!series_matrix_table_begin"
TABLE_END = "!series_matrix_table_end"
MAX_LINE_BYTES = 2**27
MAX_HEAD_BYTES = 2**22
MAX_NAME_CANDIDATES = 20
SOFT_PATTERN = re.compile(r"\^(DATABASE|SERIES|PLATFORM|SAMPLE) ?=")
INTEGER_PATTERN = re.compile(r"\d+(\.0)?|NA")


class TextLayout(NamedTuple):
    roles: ColumnRoles
    text_columns: list[int]  # including the row names
    delimiter: str
    number_format: NumberFormat
    is_series_matrix: bool
    first_names: list[str]  # of the first rows


def _iter_lines(stream: IO[bytes], path: StrPath) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_BYTES):
        if len(line) >= MAX_LINE_BYTES:
            raise InputError(f"{path} has a line longer than the limit, 128 MiB.")
        yield convert_to_utf8(line, path).decode()


def _read_head(stream: IO[bytes], path: StrPath) -> tuple[list[str], bool]:
    """Return the table's first nonblank lines, and whether the file is a series matrix."""
    lines = filter(str.strip, _iter_lines(stream, path))
    first_line = next(lines, "")
    if SOFT_PATTERN.match(first_line):
        raise InputError(
            f"{path} is a SOFT file, which describes samples, and not a matrix. GEO has one series "
            "matrix for each platform of a series: if it has several, select one with `platform`. "
            "Or name the file of values in `supplement` or `matrix`."
        )
    is_series_matrix = first_line.startswith("!Series_")
    if is_series_matrix:
        next((line for line in lines if line.startswith(TABLE_BEGIN)), None)
        first_line = ""
    head: list[str] = []
    for line in skip_comments(chain([first_line], lines)):
        head += filter(str.strip, io.StringIO(line, newline="")) if "\r" in line[:-2] else [line]
        # The last two lines do not count, so that even the widest header is followed by values.
        if len(head) > HEADER_SEARCH_ROWS or sum(map(len, head[:-2])) > MAX_HEAD_BYTES:
            break
    return head, is_series_matrix


def _detect_matrix_delimiter(lines: list[str]) -> str:
    delimiter = detect_delimiter(lines)
    if delimiter == "\t" and any(delimiter in line for line in lines):
        return delimiter
    # Spaces are the default of R's write.table. A comma among them is then a decimal mark.
    lines_without = [line for line in lines if delimiter not in line]
    if len(lines_without) > len(lines) / 2:
        return " "
    if lines_without and len({len(line.split()) for line in lines[1:]}) == 1:
        width = len(lines[-1].split())
        if width > 2 and len(lines[0].split()) in (width - 1, width):
            return " "
    return delimiter


def _is_all_text(row: list[str]) -> bool:
    return bool(find_non_numeric(mask_missing_text(pa.array(row[1:], pa.string()))).all())


def _find_matrix_header(rows: list[list[str]]) -> int:
    # The table of a GenomeStudio report is its last section.
    start = 0
    for index, row in enumerate(rows[:-1]):
        if count_filled_fields(row) == 1 and row[0].startswith("["):
            start = index + 1
    index = start + find_header_row(rows[start:], has_row_names=True)
    # Above a narrow matrix, a title or GCT's dimensions have enough fields to be a candidate.
    while (
        index + 2 < len(rows)
        and count_filled_fields(rows[index + 1]) > count_filled_fields(rows[index])
        and _is_all_text(rows[index + 1])
    ):
        index += 1
    return index


def _inspect_rows(
    names: list[str], rows: list[list[str]], delimiter: str, expectation: Expectation, path: StrPath
) -> TextLayout:
    """Classify the columns by the first `rows`, which have a field for each of `names`."""
    shape = (len(rows), len(names))
    fields = mask_missing_text(pa.array(chain.from_iterable(rows), pa.string()))
    present_counts = fields.is_valid().to_numpy(zero_copy_only=False).reshape(shape).sum(axis=0)
    is_text = find_non_numeric(fields).reshape(shape).sum(axis=0) > present_counts / 2
    text_columns = np.flatnonzero(is_text).tolist()
    empty_columns = set(np.flatnonzero(present_counts == 0).tolist()) if rows else set()
    first_column = int(np.argmax(present_counts > 0)) if not names[0] else 0
    candidates = {
        index: [row[index].strip() for row in rows]
        for index in [first_column, *text_columns[:MAX_NAME_CANDIDATES]]
    }
    # Beside a column of text, numbers name the rows only if they are integers, such as Entrez IDs.
    if (
        text_columns
        and not is_text[first_column]
        and (
            names[first_column] in expectation.ids
            or not all(map(INTEGER_PATTERN.fullmatch, filter(None, candidates[first_column])))
        )
    ):
        del candidates[first_column]
    name_column = select_name_column(names, candidates, expectation)
    if is_text.all() and len(names) > 1 and rows:
        raise InputError(
            f"{path} has no column of numbers. Its first row: {format_examples(rows[0])}."
        )
    roles = classify_columns(
        names,
        name_column,
        text_columns={*candidates, *text_columns},
        empty_columns=empty_columns,
        expectation=expectation,
        path=path,
    )
    evidence = NumberEvidence(delimiter)
    evidence.add(
        fields.take(np.arange(len(fields)).reshape(shape)[:, roles.numeric_columns].ravel())
    )
    return TextLayout(
        roles=roles,
        text_columns=sorted(
            {name_column, *text_columns, *empty_columns} - set(roles.numeric_columns)
        ),
        delimiter=delimiter,
        number_format=evidence.infer_format(is_complete=False),
        is_series_matrix=False,
        first_names=candidates[name_column],
    )


def read_layout(
    stream: IO[bytes], expectation: Expectation, path: StrPath
) -> tuple[TextLayout, bytes]:
    """Return the layout of `stream`, and the data lines consumed to detect it."""
    head, is_series_matrix = _read_head(stream, path)
    lines = [line for line in head[: HEADER_SEARCH_ROWS + 1] if not line.startswith(TABLE_END)]
    delimiter = _detect_matrix_delimiter(lines)
    try:
        rows = [split_line(line, delimiter) for line in lines]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV or TSV table: {error}.") from error
    header_index = _find_matrix_header(rows)
    body = [row for row in rows[header_index + 1 :] if count_filled_fields(row)]
    if not body:
        hint = " Name the file of betas in `supplement`." if is_series_matrix else ""
        raise InputError(f"{path} has no rows of values.{hint}")

    names = [name.strip() for name in rows[header_index]]
    if len(body[0]) == len(names) + 1:
        # Either R omitted the header field of the row names, or the rows end in a delimiter.
        names = ["", *names] if any(row[-1].strip() for row in body) else [*names, ""]
    elif len(body[0]) == len(names) - 1 and not names[-1]:
        names.pop()
    complete_rows = [row for row in body if len(row) == len(names)]
    layout = _inspect_rows(names, complete_rows, delimiter, expectation, path)
    first_chunk = "".join(head[header_index + 1 :]).encode()
    return layout._replace(is_series_matrix=is_series_matrix), first_chunk
