"""The storage of grown trees: 16 bytes for a split, and 8 for a leaf whose value is not 0 or 1.

A node reference is an int32. It is a row of the forest's `splits` if it is non-negative, and
otherwise the bitwise complement of an index into the forest's `leaf_values`. A tree's splits are
consecutive, in breadth-first order.
"""

from typing import NamedTuple

import numpy as np

from biomm.learners.kernels.compile import compile_inline

# The columns of `splits`. THRESHOLD holds the bits of a float32; LEFT and RIGHT hold references.
FEATURE, THRESHOLD, LEFT, RIGHT = range(4)
SPLIT_WIDTH = 4
SHARED_LEAF_COUNT = 2  # every forest's leaf_values start with 0 and 1, for the pure leaves


class TreeBuffer(NamedTuple):
    """The forest that is being grown."""

    roots: np.ndarray  # (tree_count,) references
    splits: np.ndarray
    leaf_values: np.ndarray
    used_counts: np.ndarray  # of splits, and of leaf_values


class Forests(NamedTuple):
    """The forests of all resamples, concatenated."""

    roots: np.ndarray  # (resample_count, tree_count) references
    splits: np.ndarray
    leaf_values: np.ndarray
    offsets: np.ndarray  # (resample_count + 1, 2): each forest's start in splits and leaf_values


class ForestBuilder:
    """Collects the forests that are grown, one after another, in `buffer`."""

    def __init__(self, tree_count: int, sample_count: int) -> None:
        # A tree has at most one leaf for each sample. Unused pages are never mapped.
        capacity = tree_count * sample_count
        self.buffer = TreeBuffer(
            roots=np.empty(tree_count, np.int32),
            splits=np.empty((capacity, SPLIT_WIDTH), np.int32),
            leaf_values=np.empty(SHARED_LEAF_COUNT + capacity),
            used_counts=np.array([0, SHARED_LEAF_COUNT]),
        )
        self.buffer.leaf_values[:SHARED_LEAF_COUNT] = range(SHARED_LEAF_COUNT)
        # A bytearray grows in place, where concatenation would double the peak memory.
        self._roots = bytearray()
        self._splits = bytearray()
        self._leaf_values = bytearray()
        self._used_counts = [[0, 0]]

    def flush_buffer(self) -> None:
        """Append the forest in `buffer`, and empty the buffer."""
        split_count, leaf_count = self.buffer.used_counts.tolist()
        self._roots += self.buffer.roots.data
        self._splits += self.buffer.splits[:split_count].data
        self._leaf_values += self.buffer.leaf_values[:leaf_count].data
        self._used_counts.append([split_count, leaf_count])
        self.buffer.used_counts[:] = (0, SHARED_LEAF_COUNT)

    def build_forests(self) -> Forests:
        return Forests(
            roots=np.frombuffer(self._roots, np.int32).reshape(-1, len(self.buffer.roots)),
            splits=np.frombuffer(self._splits, np.int32).reshape(-1, SPLIT_WIDTH),
            leaf_values=np.frombuffer(self._leaf_values),
            offsets=np.cumsum(self._used_counts, axis=0),
        )


@compile_inline
def append_leaf(buffer: TreeBuffer, value: float) -> int:
    """Store a leaf, and return its reference."""
    if (value == 0) | (value == 1):
        return ~np.int64(value)
    index = buffer.used_counts[1]
    buffer.leaf_values[index] = value
    buffer.used_counts[1] += 1
    return ~index


@compile_inline
def append_split(buffer: TreeBuffer, feature: int, threshold: np.float32) -> int:
    """Store a split without its children, and return its reference."""
    index = buffer.used_counts[0]
    buffer.splits[index, FEATURE] = feature
    buffer.splits[index, THRESHOLD] = np.float32(threshold).view(np.int32)
    buffer.used_counts[0] += 1
    return index


@compile_inline
def get_threshold(fields: np.ndarray) -> np.float32:
    return np.int32(fields[THRESHOLD]).view(np.float32)
