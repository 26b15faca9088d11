"""Read a matrix from delimited text: one thread decompresses while others parse.

Arrow's CSV reader parses a chunk of plain numbers. Any other chunk is split into fields here,
which is slower, but reads every format of numbers and can name the row and column of an error.
"""

import csv
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from biomm.io.delimited import COMMENT_PATTERN, MISSING_VALUES, split_line
from biomm.io.encoding import convert_to_utf8, open_lines
from biomm.io.matrices.columns import Expectation, MatrixSource
from biomm.io.matrices.layout import TABLE_END, TextLayout, read_layout
from biomm.io.numbers import (
    AmbiguousNumberError,
    NumberEvidence,
    NumberFormat,
    convert_numbers,
    mask_missing_text,
)
from biomm.io.store import NamedRows
from biomm.io.tables import is_workbook, read_workbook_rows
from biomm.utils.errors import InputError
from biomm.utils.files import StrPath

CHUNK_BYTES = 2**24
BLOCK_BYTES = 2**21  # Arrow's unit of parsing, small enough to stay in the CPU cache
MIN_CHUNK_BYTES_PER_COLUMN = 2**12  # Arrow has a fixed cost for each column of a chunk
MAX_ARROW_COLUMNS = 20_000  # a wider file is parsed as a single column
FIELD_SEPARATOR = "\x1f"  # the unit separator, which str.strip treats as whitespace
NO_DECIMAL_MARK = "\x01"  # makes Arrow accept only integers
NULL_VALUES = sorted(
    {spelling for value in MISSING_VALUES for spelling in (value, value.lower(), value.upper())}
)
# Arrow trims the spaces around a number, but not those around a null value.
PADDED_NULL_VALUES = [
    template.format(value) for value in NULL_VALUES for template in ("{}", " {}", "{} ", " {} ")
]


@contextmanager
def _open_stream(path: StrPath) -> Iterator[IO[bytes]]:
    if is_workbook(path):
        text = io.StringIO()
        rows = ([" ".join(field.split()) for field in row] for row in read_workbook_rows(path))
        csv.writer(text).writerows(rows)
        yield io.BytesIO(text.getvalue().encode())
    else:
        with open_lines(path) as stream:
            yield stream


def _iter_chunks(
    stream: IO[bytes], first_chunk: bytes, layout: TextLayout, path: StrPath
) -> Iterator[bytes]:
    """Yield chunks of complete lines in UTF-8."""
    column_count = len(layout.roles.names)
    chunk_bytes = CHUNK_BYTES
    if column_count <= MAX_ARROW_COLUMNS:
        chunk_bytes = max(CHUNK_BYTES, MIN_CHUNK_BYTES_PER_COLUMN * column_count)
    chunk = first_chunk
    while chunk:
        if layout.is_series_matrix and (end := chunk.find(TABLE_END.encode())) >= 0:
            yield chunk[:end]
            stream.read()  # gzip verifies its checksum at the end of the file
            return
        yield chunk
        chunk = convert_to_utf8(stream.read(chunk_bytes) + stream.readline(), path)
    if layout.is_series_matrix:
        raise InputError(f"{path} is truncated: its table has no end line.")


def _get_decimal_mark(number_format: NumberFormat) -> str:
    return max(number_format.decimal_marks, default=NO_DECIMAL_MARK)


def _parse_with_arrow(chunk: bytes, layout: TextLayout) -> NamedRows:
    """Parse plain numbers, or raise ArrowInvalid."""
    roles = layout.roles
    numeric_types = {str(index): pa.float32() for index in roles.numeric_columns}
    text_types = {str(index): pa.string() for index in layout.text_columns}
    table = arrow_csv.read_csv(
        pa.BufferReader(chunk),
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(len(roles.names)))),
            use_threads=False,
            block_size=max(BLOCK_BYTES, MIN_CHUNK_BYTES_PER_COLUMN * len(roles.names)),
        ),
        arrow_csv.ParseOptions(delimiter=layout.delimiter),
        arrow_csv.ConvertOptions(
            column_types=text_types | numeric_types,
            include_columns=[*text_types, *numeric_types],
            # The longer list slows parsing, so it is used only where it can match.
            null_values=PADDED_NULL_VALUES if b" " in chunk else NULL_VALUES,
            decimal_point=_get_decimal_mark(layout.number_format),
        ),
    )
    if not len(table):
        raise pa.ArrowInvalid("no rows")
    if b'"' in chunk and any(
        pc.any(pc.match_substring_regex(table[name], "[\r\n]")).as_py() for name in text_types
    ):
        raise pa.ArrowInvalid("an open quote")
    batches = filter(len, table.select(range(len(text_types), table.num_columns)).to_batches())
    tensors = [batch.to_tensor(null_to_nan=True, row_major=False) for batch in batches]
    return table[str(roles.name_column)].to_pylist(), np.concatenate(tensors)


def _normalize_line(line: str, layout: TextLayout, path: StrPath) -> str | None:
    """Return the unquoted fields of a row, joined by `FIELD_SEPARATOR`. Others give None."""
    if '"' in line or layout.delimiter == " ":
        try:
            joined = FIELD_SEPARATOR.join(split_line(line, layout.delimiter))
        except csv.Error as error:
            raise InputError(f"{path}: row {line[:60]!r} has an open quote ({error}).") from error
    else:
        joined = line.replace(layout.delimiter, FIELD_SEPARATOR)
    column_count = len(layout.roles.names)
    field_count = joined.count(FIELD_SEPARATOR) + 1
    if field_count == column_count:
        return joined
    if not joined.strip() or COMMENT_PATTERN.match(line):
        return None
    hint = " It has a quote that is not closed." if line.count('"') % 2 else ""
    raise InputError(
        f"{path}: row {joined.partition(FIELD_SEPARATOR)[0][:60]!r} has {field_count} fields, "
        f"and the header has {column_count}.{hint}"
    )


def _iter_fields(
    chunk: bytes, layout: TextLayout, path: StrPath
) -> Iterator[tuple[list[str], pa.Array]]:
    """Yield row names, and those rows' numeric fields as one stripped array, in small blocks."""
    stream = io.BytesIO(chunk)
    numeric_columns = np.array(layout.roles.numeric_columns)
    while block := stream.read(BLOCK_BYTES) + stream.readline():
        lines = [_normalize_line(line.decode(), layout, path) for line in block.splitlines()]
        fields = pc.split_pattern(pa.array(lines, pa.string()), FIELD_SEPARATOR).flatten()
        row_starts = np.arange(0, len(fields), len(layout.roles.names))
        names = fields.take(row_starts + layout.roles.name_column).to_pylist()
        yield names, mask_missing_text(fields.take((row_starts[:, None] + numeric_columns).ravel()))


def _convert_fields(
    names: list[str], fields: pa.Array, layout: TextLayout, path: StrPath
) -> np.ndarray:
    columns = layout.roles.numeric_columns
    numbers = None
    if "." in layout.number_format.decimal_marks:
        with suppress(pa.ArrowInvalid):
            numbers = fields.cast(pa.float32())
    if numbers is None:
        numbers = convert_numbers(fields, layout.number_format, str(path))
    if numbers.null_count > fields.null_count:
        index = pc.index(pc.and_(numbers.is_null(), fields.is_valid()), True).as_py()
        row_index, column_index = divmod(index, len(columns))
        raise InputError(
            f"{path}: {fields[index].as_py()[:60]!r} is not a number "
            f"(row {names[row_index]!r}, column {layout.roles.names[columns[column_index]]!r})."
        )
    values = numbers.cast(pa.float32()).to_numpy(zero_copy_only=False)
    return values.reshape(len(names), len(columns))


def _parse_chunk(chunk: bytes, layout: TextLayout, path: StrPath) -> NamedRows:
    if len(layout.roles.names) <= MAX_ARROW_COLUMNS:
        with suppress(pa.ArrowInvalid):
            return _parse_with_arrow(chunk, layout)
    names: list[str] = []
    blocks = [np.empty((0, len(layout.roles.numeric_columns)), np.float32)]
    for block_names, fields in _iter_fields(chunk, layout, path):
        names += block_names
        blocks.append(_convert_fields(block_names, fields, layout, path))
    return names, np.concatenate(blocks)


def _check_provisional_format(
    values: np.ndarray, number_format: NumberFormat, path: StrPath
) -> None:
    """Raise for a value such as 999, beside which 1.234 may be an integer."""
    large_values = values[values >= 100]
    if (large_values % 1 == 0).any():
        mark = _get_decimal_mark(number_format)
        raise AmbiguousNumberError(f"1{mark}234", mark, str(path))


def _parse_chunks(
    chunks: Iterator[bytes], layout: TextLayout, thread_count: int, path: StrPath
) -> Iterator[NamedRows]:
    with ThreadPoolExecutor(thread_count) as pool:
        pending: deque[Future[NamedRows]] = deque()
        for chunk in chunks:
            pending.append(pool.submit(_parse_chunk, chunk, layout, path))
            if len(pending) > 2 * thread_count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


@contextmanager
def open_text_matrix(
    path: StrPath,
    expectation: Expectation,
    thread_count: int,
    number_format: NumberFormat | None = None,
) -> Iterator[MatrixSource]:
    """Open a matrix in delimited text or in a workbook.

    By default the first lines determine `number_format`. Its blocks raise AmbiguousNumberError
    at a later number that they do not explain; `scan_number_format` then finds the format.
    """
    with _open_stream(path) as stream:
        layout, first_chunk = read_layout(stream, expectation, path)
        if number_format is not None:
            layout = layout._replace(number_format=number_format)

        def iter_named_rows() -> Iterator[NamedRows]:
            chunks = _iter_chunks(stream, first_chunk, layout, path)
            for names, values in _parse_chunks(chunks, layout, thread_count, path):
                if layout.number_format.is_provisional:
                    _check_provisional_format(values, layout.number_format, path)
                yield names, values

        yield MatrixSource(layout.roles, iter_named_rows(), layout.first_names)


def scan_number_format(path: StrPath, expectation: Expectation, mark: str) -> NumberFormat:
    """Read the file until a number shows what `mark` means, and return the format."""
    with _open_stream(path) as stream:
        layout, first_chunk = read_layout(stream, expectation, path)
        evidence = NumberEvidence(layout.delimiter)
        for chunk in _iter_chunks(stream, first_chunk, layout, path):
            for _, fields in _iter_fields(chunk, layout, path):
                evidence.add(fields)
            if evidence.is_decided(mark):
                break
    return evidence.infer_format()
