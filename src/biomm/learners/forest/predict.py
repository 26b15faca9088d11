"""Score samples with grown trees.

The three traversals give identical scores, since each adds leaf values in the order of the trees.
"""

from typing import NamedTuple

import numpy as np

from biomm.learners.forest.layout import SAMPLE_SHIFT
from biomm.learners.forest.partition import partition_rows
from biomm.learners.forest.trees import FEATURE, LEFT, RIGHT, Forests, get_threshold
from biomm.learners.kernels.compile import compile_function, compile_kernel
from biomm.learners.kernels.lanes import (
    LANES,
    broadcast_scalar,
    load_vector,
    select_lanes,
    store_vector,
)
from biomm.learners.kernels.memory import pad_rows, round_up_to_lanes

WALK, SCAN, PARTITION = range(3)
MAX_WALK_SAMPLES = 2
# The cost of partitioning, in units of scanning one split for one vector of samples.
PARTITION_TREE_COST = 100
PARTITION_SAMPLE_COST = 8


class _Forest(NamedTuple):
    roots: np.ndarray
    splits: np.ndarray
    leaf_values: np.ndarray


@compile_function
def _add_walk_scores(forest: _Forest, values: np.ndarray, scores: np.ndarray) -> None:
    """Walk each sample from the root to its leaf."""
    for sample in range(len(scores)):
        for root in forest.roots:
            reference = root
            while reference >= 0:
                fields = forest.splits[np.uint32(reference)]
                goes_left = values[np.uint32(fields[FEATURE]), sample] <= get_threshold(fields)
                reference = fields[np.uint64(RIGHT) - np.uint64(goes_left)]
            scores[sample] += forest.leaf_values[np.uint32(~reference)]


@compile_function
def _add_scan_scores(
    forest: _Forest, values: np.ndarray, lane_references: np.ndarray, scores: np.ndarray
) -> None:
    """Apply every split of a tree, in breadth-first order, to LANES samples at once.

    No branch depends on the values, so small trees are scored several times faster this way.
    """
    for start in range(0, len(scores), LANES):
        vector_scores = scores[start : start + LANES]
        for root in forest.roots:
            references = broadcast_scalar(root)
            split = last_split = np.int64(root)
            while 0 <= split <= last_split:
                fields = forest.splits[np.uint64(split)]
                sample_values = load_vector(values[np.uint32(fields[FEATURE])], start // LANES)
                goes_left = sample_values <= get_threshold(fields)
                children = select_lanes(goes_left, fields[LEFT], broadcast_scalar(fields[RIGHT]))
                references = select_lanes(references == split, children, references)
                last_split = max(last_split, fields[LEFT], fields[RIGHT])
                split += 1
            store_vector(lane_references, 0, references)
            for lane in range(len(vector_scores)):
                vector_scores[lane] += forest.leaf_values[np.uint32(~lane_references[lane])]


@compile_function
def _add_partition_scores(
    forest: _Forest,
    values: np.ndarray,
    is_selected: np.ndarray,
    workspace: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Partition the selected samples of a node in one pass over its feature, depth first."""
    all_rows = workspace[0]
    spare_rows = workspace[1]
    # Pending nodes hold disjoint, non-empty spans, so there are at most len(scores) of them.
    pending_references = workspace[2]
    pending_stops = workspace[3]
    for root in forest.roots:
        row_count = np.uint64(0)
        for sample in range(len(scores)):
            all_rows[row_count] = sample << SAMPLE_SHIFT
            row_count += np.uint64(is_selected[sample])
        pending_references[0] = root
        pending_stops[0] = row_count
        pending_count = 1
        start = 0
        while pending_count:
            pending_count -= 1
            reference = pending_references[pending_count]
            stop = pending_stops[pending_count]
            while reference >= 0:
                fields = forest.splits[reference]
                middle = start + partition_rows(
                    all_rows[start:stop], spare_rows, values[fields[FEATURE]], get_threshold(fields)
                )
                if middle == start:
                    reference = fields[RIGHT]
                    continue
                pending_references[pending_count] = fields[RIGHT]
                pending_stops[pending_count] = stop
                pending_count += middle < stop
                reference = fields[LEFT]
                stop = middle
            leaf_value = forest.leaf_values[~reference]
            rows = all_rows[start:stop]
            for index in range(len(rows)):
                scores[np.uint64(rows[index] >> SAMPLE_SHIFT)] += leaf_value
            start = stop


@compile_kernel
def _add_scores(
    forests: Forests,
    values: np.ndarray,
    is_selected: np.ndarray,
    traversals: np.ndarray,
    lane_references: np.ndarray,
    workspace: np.ndarray,
    scores: np.ndarray,
) -> None:
    for resample in range(len(scores)):
        forest = _Forest(
            forests.roots[resample],
            forests.splits[forests.offsets[resample, 0] :],
            forests.leaf_values[forests.offsets[resample, 1] :],
        )
        if traversals[resample] == WALK:
            _add_walk_scores(forest, values, scores[resample])
        elif traversals[resample] == SCAN:
            _add_scan_scores(forest, values, lane_references, scores[resample])
        else:
            _add_partition_scores(
                forest, values, is_selected[resample], workspace, scores[resample]
            )


def choose_traversals(forests: Forests, is_selected: np.ndarray) -> np.ndarray:
    """Return the fastest traversal for each resample."""
    if is_selected.shape[1] <= MAX_WALK_SAMPLES:
        return np.full(len(is_selected), WALK)
    splits_per_tree = np.diff(forests.offsets[:, 0]) / forests.roots.shape[1]
    scan_cost = splits_per_tree * (round_up_to_lanes(is_selected.shape[1]) // LANES)
    partition_cost = PARTITION_TREE_COST + PARTITION_SAMPLE_COST * is_selected.sum(axis=1)
    return np.where(scan_cost < partition_cost, SCAN, PARTITION)


def predict_forests(forests: Forests, values: np.ndarray, is_selected: np.ndarray) -> np.ndarray:
    """Return each forest's mean leaf value of each sample where `is_selected`, and 0 elsewhere."""
    traversals = choose_traversals(forests, is_selected)
    lane_references = np.empty(LANES, np.int32)
    workspace = np.empty((4, values.shape[1] + 1), np.int64)
    scores = np.zeros(is_selected.shape)
    _add_scores(
        forests, pad_rows(values), is_selected, traversals, lane_references, workspace, scores
    )
    return np.where(is_selected, scores / forests.roots.shape[1], 0)
