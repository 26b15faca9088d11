"""A cohort's matrix on disk: float32, features in rows, memory-mapped."""

import mmap
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, atomic_write, read_json, write_json

BLOCK_VALUE_COUNT = 2**21
MAX_MAPPED_ROW_STRIDE = 8  # rows with a smaller mean distance are read through the memory map

METADATA_FILE = "store.json"
FEATURES_FILE = "features.json"  # separate, because a stage-1 job needs no feature names
VALUES_FILE = "values.f32"

type NamedRows = tuple[Sequence[str], np.ndarray]


def iter_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Yield ranges of rows that hold about `BLOCK_VALUE_COUNT` values each."""
    block_row_count = max(1, BLOCK_VALUE_COUNT // column_count)
    for start in range(0, row_count, block_row_count):
        yield slice(start, min(start + block_row_count, row_count))


def _get_indices(names: list[str], queries: Iterable[str]) -> np.ndarray:
    index_by_name = dict(zip(names, range(len(names)), strict=True))
    return np.array([index_by_name.get(name, -1) for name in queries], np.int64)


class Store:
    """A read-only matrix of features x samples in `directory`."""

    def __init__(self, directory: StrPath) -> None:
        self.directory = Path(directory)
        self.metadata = read_json(self.directory / METADATA_FILE)
        self.samples: list[str] = self.metadata["samples"]
        self.shape: tuple[int, int] = (self.metadata["n_features"], len(self.samples))

    @property
    def values(self) -> np.ndarray:
        """A new memory map on each access, so that pages already read leave the resident set."""
        with (self.directory / VALUES_FILE).open("rb") as file:
            memory_map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(memory_map, "<f4").reshape(self.shape)

    @cached_property
    def features(self) -> list[str]:
        return read_json(self.directory / FEATURES_FILE)["features"]

    def get_row_indices(self, features: Iterable[str]) -> np.ndarray:
        """Return each feature's row, or -1 if it is absent."""
        return _get_indices(self.features, features)

    def get_column_indices(self, samples: Iterable[str]) -> np.ndarray:
        """Return each sample's column, or -1 if it is absent."""
        return _get_indices(self.samples, samples)

    def read(self, rows: np.ndarray | slice) -> np.ndarray:
        """Return the values at `rows`, for all samples."""
        if (
            isinstance(rows, slice)
            or not len(rows)
            or np.ptp(rows) < MAX_MAPPED_ROW_STRIDE * len(rows)
        ):
            return self.values[rows]
        # A memory map would read ahead many pages around each scattered row.
        values = np.empty((len(rows), self.shape[1]), "<f4")
        with (self.directory / VALUES_FILE).open("rb", buffering=0) as file:
            for row_index, buffer in zip((rows % self.shape[0]).tolist(), values, strict=True):
                byte_count = os.preadv(file.fileno(), [buffer.data], row_index * buffer.nbytes)
                if byte_count < buffer.nbytes:
                    raise InputError(
                        f"{file.name} is truncated: expected {buffer.nbytes} bytes for row "
                        f"{row_index}, read {byte_count}. Delete the directory {self.directory} "
                        "and rerun."
                    )
        return values


def write_store(
    directory: StrPath, samples: Sequence[str], parts: Iterable[NamedRows], **metadata: Any
) -> Store:
    """Stream `parts` to `directory`. The metadata file is written last, and marks completion."""
    directory = Path(directory)
    (directory / METADATA_FILE).unlink(missing_ok=True)
    features: list[str] = []
    with atomic_write(directory / VALUES_FILE) as path, path.open("wb") as stream:
        for names, values in parts:
            features.extend(names)
            stream.write(np.ascontiguousarray(values, "<f4").data)
    if not features:
        raise InputError(f"{metadata.get('source', directory)} has no rows of values.")
    write_json(directory / FEATURES_FILE, {"features": features})
    metadata |= {"n_features": len(features), "samples": list(samples)}
    write_json(directory / METADATA_FILE, metadata)
    return Store(directory)
