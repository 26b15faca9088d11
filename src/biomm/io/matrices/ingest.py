"""Stream a matrix file, in either orientation, into a store with features in rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from biomm.io.delimited import HEADER_SEARCH_ROWS, select_summary_names
from biomm.io.identifiers import match_exact_ids, match_ids
from biomm.io.matrices.columns import Expectation, MatrixSource
from biomm.io.matrices.text import open_text_matrix, scan_number_format
from biomm.io.numbers import MISSING_CODES, AmbiguousNumberError, NumberFormat, find_missing_codes
from biomm.io.store import NamedRows, Store, iter_blocks, write_store
from biomm.io.tables import check_unique
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
lazy from biomm.io.matrices.binary import read_h5ad, read_parquet, read_rds

MAX_ROWS = 50_000_000


@dataclass
class _PassSummary:
    """What one pass over a matrix records, besides the values."""

    ignored_names: list[str] = field(default_factory=list)  # of annotation and totals
    minimum: float = 0.0
    maximum: float = 0.0


@contextmanager
def _open_matrix(
    path: StrPath,
    expectation: Expectation,
    thread_count: int = 1,
    number_format: NumberFormat | None = None,
) -> Iterator[MatrixSource]:
    match Path(path).suffix.lower():
        case ".parquet" | ".pq":
            yield read_parquet(path, expectation)
        case ".rds":
            yield read_rds(path, expectation)
        case ".h5ad":
            yield read_h5ad(path, expectation)
        case _:
            with open_text_matrix(path, expectation, thread_count, number_format) as source:
                yield source


def read_matrix_names(path: StrPath, ids: Sequence[str]) -> list[str]:
    """Return the names of the columns and of the first rows, without parsing the values."""
    with _open_matrix(path, Expectation(ids)) as source:
        return [*source.roles.value_names, *source.first_row_names[:HEADER_SEARCH_ROWS]]


def _mask_infinite_values(values: np.ndarray, summary: _PassSummary) -> None:
    """Replace infinite values by NaN, and extend the range in `summary` by the others."""
    minimum = np.fmin.reduce(values, axis=None, initial=summary.minimum)
    maximum = np.fmax.reduce(values, axis=None, initial=summary.maximum)
    if np.isinf(minimum) or np.isinf(maximum):
        values[np.isinf(values)] = np.nan
        _mask_infinite_values(values, summary)
    else:
        summary.minimum = minimum
        summary.maximum = maximum


def _clean_blocks(
    source: MatrixSource,
    expectation: Expectation,
    detection_p: float,
    summary: _PassSummary,
    path: StrPath,
) -> Iterator[NamedRows]:
    """Mask undetected and infinite values, and drop empty rows and totals."""
    roles = source.roles
    columns_with_p_values = np.searchsorted(roles.value_columns, list(roles.detection_columns))
    row_count = 0
    for raw_names, numbers in source.blocks:
        row_count += len(raw_names)
        if row_count > MAX_ROWS:
            raise InputError(f"{path} has more rows than the limit, {MAX_ROWS:,}.")
        values, p_values = np.hsplit(numbers, [len(roles.value_columns)])
        if roles.detection_columns:
            values[:, columns_with_p_values] = np.where(
                p_values > np.float32(detection_p), np.nan, values[:, columns_with_p_values]
            )
        names = [name.strip() for name in raw_names]
        totals = [name for name in select_summary_names(names) if name not in expectation.ids]
        if totals or not all(names):
            if not np.isnan(values[[not name for name in names]]).all():
                raise InputError(f"{path} has a row of values without a name.")
            summary.ignored_names += totals
            is_retained = [bool(name) and name not in totals for name in names]
            names = list(compress(names, is_retained))
            values = values[is_retained]
        _mask_infinite_values(values, summary)
        yield names, values


def _has_samples_in_rows(store: Store, expectation: Expectation, default: bool) -> bool:
    ids = expectation.ids
    axes = (store.samples, store.features)
    if not ids:
        column_count, row_count = map(expectation.count_matches, axes)
        return default if column_count == row_count else column_count > row_count
    column_count, row_count = (len(match_exact_ids(ids, names)) for names in axes)
    if not column_count and not row_count:
        pattern = expectation.sample_pattern
        column_count, row_count = (len(match_ids(ids, names, pattern)) for names in axes)
    if row_count != column_count:
        return row_count > column_count
    if not row_count:
        return _has_samples_in_rows(store, expectation._replace(ids=()), default)
    if len(ids) not in store.shape:
        raise InputError(
            f"{store.metadata['source']} has the sample IDs in both its rows and its columns "
            f"({format_examples(ids, 3)}). Rename the features."
        )
    return len(ids) != len(store.samples)


def _rewrite_store(store: Store, transpose: bool, codes: list[int], **metadata: Any) -> Store:
    """Transpose, and mask `codes`, in place. The values file is replaced atomically."""
    row_names = store.samples if transpose else store.features
    column_names = store.features if transpose else store.samples

    def iter_named_rows() -> Iterator[NamedRows]:
        for rows in iter_blocks(len(row_names), len(column_names)):
            values = store.values[:, rows].T if transpose else store.values[rows]
            if codes:
                values = np.where(np.isin(values, codes), np.nan, values)
            yield row_names[rows], values

    return write_store(store.directory, column_names, iter_named_rows(), **metadata)


def _write_matrix(
    source: MatrixSource,
    directory: StrPath,
    expectation: Expectation,
    detection_p: float,
    path: StrPath,
) -> Store:
    summary = _PassSummary(list(source.roles.annotation_names))
    blocks = _clean_blocks(source, expectation, detection_p, summary, path)
    # `write_store` reads the metadata after the blocks, which extend the list of names.
    metadata: dict[str, Any] = {"source": str(path), "ignored_names": summary.ignored_names}
    store = write_store(directory, source.roles.value_names, blocks, **metadata)
    check_unique(store.features, "row", path)
    codes = []
    if summary.minimum in MISSING_CODES or summary.maximum in MISSING_CODES:
        codes = find_missing_codes(store.values[rows] for rows in iter_blocks(*store.shape))
    transpose = _has_samples_in_rows(store, expectation, source.has_samples_in_rows)
    if transpose or codes:
        return _rewrite_store(store, transpose, codes, **metadata, missing_codes=codes)
    return store


def ingest_matrix(
    path: StrPath,
    directory: StrPath,
    ids: Sequence[str] = (),
    detection_p: float = 0.01,
    threads: int = 2,
    features: Sequence[str] = (),
    sample_pattern: str | None = None,
) -> Store:
    """Read a matrix file into a new store.

    Parameters
    ----------
    path : path
        Delimited text (plain or compressed), a GEO series matrix, xlsx, Parquet, .rds or .h5ad.
    directory : path
        The store's directory.
    ids : sequence of str
        The expected sample IDs, which determine the file's orientation.
    detection_p : float
        A value with a greater detection P value is stored as NaN, as is an infinite value.
    threads : int
        The number of threads that parse text.
    features : sequence of str
        The expected features, which determine the orientation if `ids` do not.
    sample_pattern : str, optional
        A regular expression that extracts `ids` from the matrix's names of the samples.

    Returns
    -------
    Store
        Its metadata lists the `ignored_names` of annotation columns and totals, and any
        `missing_codes`, such as -999, that were replaced by NaN.
    """
    expectation = Expectation(ids, features, sample_pattern)
    try:
        with _open_matrix(path, expectation, threads) as source:
            return _write_matrix(source, directory, expectation, detection_p, path)
    except AmbiguousNumberError as error:
        number_format = scan_number_format(path, expectation, error.mark)
    with _open_matrix(path, expectation, threads, number_format) as source:
        return _write_matrix(source, directory, expectation, detection_p, path)
