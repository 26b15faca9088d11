"""Read AnnData files (.h5ad): the table `obs`, and the matrix `X` in blocks.

pyfive reads the HDF5 container, because h5py needs the HDF5 headers to build on Python 3.15.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import pyfive
lazy from pyfive.btree import BTreeV1RawDataChunks
lazy from pyfive.misc_low_level import GlobalHeap
lazy from scipy.sparse import csr_array

from biomm.io.store import iter_blocks
from biomm.io.tables import mask_missing_values
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

OBS_NAMES = "obs_names"  # the column that holds the index of `obs`
HEAP_REFERENCE = np.dtype("<u4, <u8, <u4")  # a string's length, heap address and index in the heap


def is_h5ad(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".h5ad"


@contextmanager
def _open_h5ad(path: StrPath) -> Iterator[Any]:
    try:
        with pyfive.File(str(path)) as file:
            yield file
    except InputError:
        raise
    except Exception as error:  # pyfive has no exception type of its own
        raise InputError(
            f"{path} is not an AnnData file, or is truncated or corrupt ({error})."
        ) from error


def _get_text_attribute(element: Any, name: str) -> str:
    return str(np.asarray(element.attrs.get(name, ""), object).astype(str))


def _read_strings(dataset: Any) -> list[str]:
    """Read variable-length strings. pyfive skips the filters of their chunks, so apply them."""
    if not dataset.id.filter_pipeline:
        return [value.decode() for value in dataset[...]]
    chunks = []
    for start in range(0, dataset.shape[0], dataset.chunks[0]):
        filter_mask, chunk = dataset.id.read_direct_chunk((start,))
        chunks.append(
            BTreeV1RawDataChunks._filter_chunk(
                chunk, filter_mask, dataset.id.filter_pipeline, HEAP_REFERENCE.itemsize
            )
        )
    references = np.frombuffer(b"".join(chunks), HEAP_REFERENCE)[: dataset.shape[0]].tolist()
    with Path(dataset.file.filename).open("rb") as stream:
        read_heap = cache(lambda address: GlobalHeap(stream, address).objects)
        return [
            read_heap(address)[index].decode() if length else ""
            for length, address, index in references
        ]


def _read_column(element: Any) -> pd.Series:
    """Read a column in any encoding of AnnData's on-disk format."""
    if not isinstance(element, pyfive.Group):
        is_text = _get_text_attribute(element, "encoding-type") == "string-array"
        return pd.Series(_read_strings(element) if is_text else element[...])
    if "codes" in element:
        return (
            _read_column(element["categories"])
            .reindex(element["codes"][...])
            .reset_index(drop=True)
        )
    return _read_column(element["values"]).convert_dtypes().mask(element["mask"][...].astype(bool))


def _read_index(frame: Any) -> pd.Index:
    if _get_text_attribute(frame, "encoding-version") != "0.2.0":
        raise ValueError(f"{frame.name!r} is not a data frame; save it with anndata 0.8 or later")
    name = _get_text_attribute(frame, "_index")
    return pd.Index(_read_column(frame[name]), name=None if name == "_index" else name)


def read_obs(path: StrPath) -> pd.DataFrame:
    """Return `obs` as text, with its index in the first column, `OBS_NAMES`."""
    with _open_h5ad(path) as file:
        index = _read_index(file["obs"])
        columns = map(bytes.decode, file["obs"].attrs["column-order"])
        obs = pd.DataFrame(
            {name: _read_column(file["obs"][name]) for name in columns}, range(len(index))
        )
    obs.index = index
    names = obs.index.to_numpy()
    table = obs.drop(columns=OBS_NAMES, errors="ignore").reset_index(drop=True)
    table.insert(0, OBS_NAMES, names)
    if obs.index.name and obs.index.name not in table:
        table[obs.index.name] = names
    return mask_missing_values(table)


def read_matrix_metadata(path: StrPath) -> tuple[list[str], bool]:
    """Return the names of the variables, and whether `X` is stored by columns."""
    with _open_h5ad(path) as file:
        if "X" not in file or _get_text_attribute(file["X"], "encoding-type") == "null":
            layers = format_examples(file.get("layers", []))
            raise InputError(f"{path} has no matrix X. Assign one of its layers to X: {layers}.")
        names = list(map(str, _read_index(file["var"])))
        shape = (len(_read_index(file["obs"])), len(names))
        if (actual_shape := _get_shape(file["X"])) != shape:
            raise ValueError(f"X has the shape {actual_shape}, expected {shape}")
        return names, _get_text_attribute(file["X"], "encoding-type") == "csc_matrix"


def _get_shape(matrix: Any) -> tuple[int, ...]:
    return tuple(
        map(int, matrix.attrs["shape"] if isinstance(matrix, pyfive.Group) else matrix.shape)
    )


def _read_sparse_rows(matrix: Any, rows: slice, column_count: int) -> np.ndarray:
    """Read `rows` of a CSR matrix, or of a CSC matrix's transpose."""
    offsets = np.array(matrix["indptr"][rows.start : rows.stop + 1])
    entries = slice(int(offsets[0]), int(offsets[-1]))
    arrays = (matrix["data"][entries], matrix["indices"][entries], offsets - offsets[0])
    block = csr_array(tuple(map(np.array, arrays)), (len(offsets) - 1, column_count))
    block.check_format()  # a corrupt index would write outside the dense array
    return block.toarray()


def iter_matrix_blocks(path: StrPath, by_columns: bool) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield ranges of the rows of `X` or, if it is stored `by_columns`, of its transpose."""
    with _open_h5ad(path) as file:
        matrix = file["X"]
        row_count, column_count = _get_shape(matrix)[:: -1 if by_columns else 1]
        for rows in iter_blocks(row_count, column_count):
            if isinstance(matrix, pyfive.Group):
                block = _read_sparse_rows(matrix, rows, column_count)
            else:
                block = matrix[rows]
            yield rows, np.array(block, np.float32)
