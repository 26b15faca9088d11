"""Read a matrix from Parquet, from R's .rds or from AnnData's .h5ad."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
lazy import rdata

from biomm.io.h5ad import iter_matrix_blocks, read_matrix_metadata, read_obs
from biomm.io.matrices.columns import (
    ColumnRoles,
    Expectation,
    MatrixSource,
    classify_columns,
    create_plain_roles,
    is_annotation_name,
    select_name_column,
)
from biomm.io.store import BLOCK_VALUE_COUNT, NamedRows, iter_blocks
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

MIN_BATCH_ROWS = 1024
MAX_BATCH_COLUMNS = 20_000  # a wider Parquet file is read by columns


def _format_names(values: Sequence[object]) -> list[str]:
    return ["" if pd.isna(value) else str(value) for value in values]


def _classify_typed_columns(
    names: list[str],
    text_columns: list[int],
    id_columns: list[int],
    read_names: Callable[[int], list[str]],
    expectation: Expectation,
    path: StrPath,
) -> ColumnRoles:
    """Classify columns whose types are known. Numeric `id_columns` may also name the rows."""
    candidates = {index: read_names(index) for index in [*text_columns, *id_columns]}
    if not candidates:
        raise InputError(
            f"{path} has no column of row names: none holds text, and none is an index or holds "
            f"integer IDs. Its columns: {format_examples(names)}."
        )
    name_column = select_name_column(names, candidates, expectation)
    roles = classify_columns(names, name_column, set(candidates), (), expectation, path)
    if invalid := [names[index] for index in set(roles.numeric_columns) & set(text_columns)]:
        raise InputError(f"{path} has text in the columns {format_examples(sorted(invalid))}.")
    return roles


def _is_numeric(data_type: pa.DataType) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return any(check(data_type) for check in checks)


@contextmanager
def _convert_parquet_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is not a Parquet file, or is truncated or corrupt ({error})."
        ) from error


def _convert_table(table: pa.Table | pa.RecordBatch) -> np.ndarray:
    return table.to_pandas(ignore_metadata=True).to_numpy(np.float32, copy=True)


def _classify_parquet_columns(
    file: parquet.ParquetFile, expectation: Expectation, path: StrPath
) -> tuple[ColumnRoles, list[str]]:
    """Return the roles and the row names."""
    schema = file.schema_arrow
    field_names = schema.names
    types = schema.types
    index_names = (schema.pandas_metadata or {}).get("index_columns", [])
    names = ["" if name.startswith("__index_level_") else name.strip() for name in field_names]
    text_columns = [index for index, data_type in enumerate(types) if not _is_numeric(data_type)]
    id_columns = [index for index, name in enumerate(field_names) if name in index_names]
    if not text_columns and not id_columns:
        id_columns = [index for index, name in enumerate(names) if is_annotation_name(name)][:1]
        is_integer = list(map(pa.types.is_integer, types))
        # Among counts, only the name of a column of integers tells it from a sample's.
        is_sample = expectation.count_matches(names[:1]) > 0
        is_distinct = not any(is_integer[1:]) or expectation.count_matches(names[1:]) > 0
        if not id_columns and any(is_integer[:1]) and is_distinct and not is_sample:
            id_columns = [0]

    def read_names(index: int) -> list[str]:
        return _format_names(file.read([field_names[index]]).column(0).to_pylist())

    roles = _classify_typed_columns(names, text_columns, id_columns, read_names, expectation, path)
    return roles, read_names(roles.name_column)


def read_parquet(path: StrPath, expectation: Expectation) -> MatrixSource:
    with _convert_parquet_errors(path):
        file = parquet.ParquetFile(
            path,
            thrift_container_size_limit=2**28,
            thrift_string_size_limit=2**30,
            page_checksum_verification=True,
        )
        roles, row_names = _classify_parquet_columns(file, expectation, path)
        field_names = file.schema_arrow.names
    columns = [field_names[index] for index in roles.numeric_columns]

    def iter_named_rows() -> Iterator[NamedRows]:
        batch_row_count = max(MIN_BATCH_ROWS, BLOCK_VALUE_COUNT // len(columns))
        start = 0
        with _convert_parquet_errors(path):
            for batch in file.iter_batches(batch_row_count, columns=columns):
                yield row_names[start : start + len(batch)], _convert_table(batch)
                start += len(batch)
            if start != len(row_names):
                raise ValueError(f"expected {len(row_names)} rows, read {start}")

    def iter_named_columns() -> Iterator[NamedRows]:
        with _convert_parquet_errors(path):
            for block in iter_blocks(len(columns), max(len(row_names), MIN_BATCH_ROWS)):
                yield roles.value_names[block], _convert_table(file.read(columns[block])).T

    if len(columns) > MAX_BATCH_COLUMNS and row_names and not roles.detection_columns:
        transposed_roles = create_plain_roles([name.strip() for name in row_names], path)
        transposed_roles = transposed_roles._replace(annotation_names=roles.annotation_names)
        return MatrixSource(transposed_roles, iter_named_columns(), roles.value_names)
    return MatrixSource(roles, iter_named_rows(), row_names)


def read_rds(path: StrPath, expectation: Expectation) -> MatrixSource:
    """Load the entire R object into memory."""
    try:
        with warnings.catch_warnings(action="ignore"):
            content = rdata.read_rds(path, default_encoding="utf-8")
        table = content if isinstance(content, pd.DataFrame) else content.to_pandas()
    except Exception as error:  # rdata has no exception type of its own
        raise InputError(
            f"{path} is neither an R matrix with dimnames nor a data frame ({error})."
        ) from error
    names = ["", *(str(name).strip() for name in table.columns)]
    is_numeric = table.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
    text_columns = (np.flatnonzero(~is_numeric) + 1).tolist()
    id_columns = [0, 1] if is_annotation_name("".join(names[1:2])) else [0]

    def read_names(index: int) -> list[str]:
        return _format_names(list(table.iloc[:, index - 1] if index else table.index))

    roles = _classify_typed_columns(names, text_columns, id_columns, read_names, expectation, path)
    values = table.iloc[:, np.array(roles.numeric_columns) - 1]
    row_names = read_names(roles.name_column)
    blocks = (
        (row_names[rows], values.iloc[rows].to_numpy(np.float32, copy=True, na_value=np.nan))
        for rows in iter_blocks(*values.shape)
    )
    return MatrixSource(roles, blocks, row_names)


def read_h5ad(path: StrPath, expectation: Expectation) -> MatrixSource:
    """Read `X`. The samples are named by the index of `obs`, or by the column that has the IDs."""
    variable_names, by_columns = read_matrix_metadata(path)
    obs = read_obs(path)
    sample_names = max(
        (_format_names(list(values)) for _, values in obs.items()), key=expectation.count_matches
    )
    if not sample_names or not variable_names:
        raise InputError(f"{path} has no rows of values.")
    row_names = variable_names if by_columns else sample_names
    roles = create_plain_roles(sample_names if by_columns else variable_names, path)
    blocks = ((row_names[rows], block) for rows, block in iter_matrix_blocks(path, by_columns))
    return MatrixSource(roles, blocks, row_names, has_samples_in_rows=not by_columns)
