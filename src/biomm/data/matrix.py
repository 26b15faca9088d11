"""Feature matrices that are read by rows: in memory, memory-mapped, or views of others."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from biomm.io.store import Store, iter_blocks

type Rows = np.ndarray | slice


def select_evenly(count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices below `count`."""
    return np.arange(0, count, -(-count // max_count))


class FeatureMatrix(ABC):
    """A float32 matrix of features x samples."""

    feature_count: int
    sample_count: int

    @abstractmethod
    def read(self, rows: Rows) -> np.ndarray:
        """Return the features at `rows`. The caller must not modify the result."""

    def iter_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the row range and the values of blocks that fit in memory."""
        for rows in iter_blocks(self.feature_count, max(self.sample_count, 1)):
            yield rows, self.read(rows)

    def select_samples(self, indices: np.ndarray) -> FeatureMatrix:
        return SubMatrix(self, columns=indices)

    def select_features(self, rows: np.ndarray) -> FeatureMatrix:
        return SubMatrix(self, rows=rows)


class ArrayMatrix(FeatureMatrix):
    def __init__(self, values: np.ndarray) -> None:
        self.values = np.ascontiguousarray(values, np.float32)
        self.feature_count, self.sample_count = values.shape

    def read(self, rows: Rows) -> np.ndarray:
        return self.values[rows]


class StoredMatrix(FeatureMatrix):
    def __init__(self, store: Store) -> None:
        self.store = store
        self.feature_count, self.sample_count = store.shape

    def read(self, rows: Rows) -> np.ndarray:
        return self.store.read(rows)


class SubMatrix(FeatureMatrix):
    """Some rows or columns of another matrix."""

    def __init__(
        self,
        parent: FeatureMatrix,
        rows: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> None:
        self.parent = parent
        self.rows = rows
        self.columns = columns
        self.feature_count = parent.feature_count if rows is None else len(rows)
        self.sample_count = parent.sample_count if columns is None else len(columns)

    def read(self, rows: Rows) -> np.ndarray:
        values = self.parent.read(rows if self.rows is None else self.rows[rows])
        return values if self.columns is None else values.take(self.columns, axis=1)


class ConcatenatedMatrix(FeatureMatrix):
    """The samples of several matrices that have the same features."""

    def __init__(self, parts: Sequence[FeatureMatrix]) -> None:
        self.parts = parts
        self.feature_count = parts[0].feature_count
        self.sample_count = sum(part.sample_count for part in parts)

    def read(self, rows: Rows) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0].read(rows)
        return np.hstack([part.read(rows) for part in self.parts])
