"""Find the best split of one node: draw features, gather their keys, sort, scan."""

import numpy as np

from biomm.learners.forest.gather import gather_keys
from biomm.learners.forest.layout import SAMPLE_SHIFT, RankedData, Workspace
from biomm.learners.forest.sort import sort_columns
from biomm.learners.kernels.compile import compile_function
from biomm.learners.kernels.lanes import (
    LANES,
    broadcast_scalar,
    convert_to_float,
    load_vector,
    maximum,
    select_lanes,
    store_vector,
)
from biomm.learners.kernels.random import draw_integer

MAX_SMALL_NODE_ROWS = 8  # one of the first candidates nearly always separates so few perfectly


@compile_function
def _draw_features(features: np.ndarray, start: int, stop: int, rng_state: np.ndarray) -> None:
    """Draw features[start:stop] without replacement, by a partial Fisher-Yates shuffle."""
    for index in range(start, stop):
        other = np.uint64(index) + draw_integer(rng_state, len(features) - index)
        features[index], features[other] = features[other], features[index]


@compile_function
def _scan_columns(
    data: RankedData, workspace: Workspace, row_count: int, weight: int, level_sum: int
) -> None:
    """Find each sorted column's best split.

    With s the left side's sum of weight * (level - the node's mean level), the decrease in Gini
    impurity (or in squared error) is proportional to s**2 / (left weight * right weight).
    """
    weight_mask = (1 << data.weight_bits) - 1
    payload_mask = (1 << data.rank_shift) - 1
    left_weight = left_sum = best_row = row_index = broadcast_scalar(np.float32(0))
    best_gain = no_gain = broadcast_scalar(np.float32(-1))
    node_weight = broadcast_scalar(np.float32(weight))
    keys = load_vector(workspace.block, 0)
    for row in range(1, row_count):
        weights = convert_to_float(keys & weight_mask)
        levels = convert_to_float((keys & payload_mask) >> data.weight_bits)
        left_weight = left_weight + weights
        left_sum = left_sum + weights * (levels * node_weight - level_sum)
        gain = left_sum * left_sum / (left_weight * (node_weight - left_weight))
        next_keys = load_vector(workspace.block, row)
        gain = select_lanes((keys ^ next_keys) > payload_mask, gain, no_gain)
        row_index = row_index + 1
        best_row = select_lanes(gain > best_gain, row_index, best_row)
        best_gain = maximum(gain, best_gain)
        keys = next_keys
    store_vector(workspace.lane_best, 0, best_gain)
    store_vector(workspace.lane_best, 1, best_row)


@compile_function
def _find_perfect_split(
    data: RankedData, workspace: Workspace, rows: np.ndarray, candidate_count: int
) -> tuple[int, int, int, int]:
    """Draw features until one separates the two classes, since no later one can have more gain.

    Return the number of draws, that feature or -1, and the ranks on both sides of its threshold.
    """
    sentinel = np.int64(2**62)
    for index in range(min(candidate_count, LANES)):
        _draw_features(workspace.features, index, index + 1, workspace.rng_state)
        feature = workspace.features[index]
        ranks = data.ranks[feature]
        control_min = case_min = sentinel
        control_max = case_max = 0
        for row in rows:
            rank = np.int64(ranks[np.uint64(row >> SAMPLE_SHIFT)])
            # The offset takes a row out of the other class's range without a branch.
            offset = sentinel * (row >> data.weight_bits & 1)
            control_min = min(control_min, rank + offset)
            control_max = max(control_max, rank - offset)
            case_min = min(case_min, rank + sentinel - offset)
            case_max = max(case_max, rank - sentinel + offset)
        lower = min(control_max, case_max)
        upper = max(control_min, case_min)
        if lower < upper:
            return index + 1, np.int64(feature), lower >> data.rank_shift, upper >> data.rank_shift
    return min(candidate_count, LANES), -1, 0, 0


@compile_function
def find_best_split(
    data: RankedData,
    workspace: Workspace,
    rows: np.ndarray,
    candidate_count: int,
    weight: int,
    level_sum: int,
) -> tuple[float, int, int, int]:
    """Return the gain (-1 if no split exists), the feature, and the ranks around the threshold."""
    gain = np.float32(-1)
    drawn_count = feature = lower_rank = upper_rank = 0
    # With two classes, the gain is at most that of two pure children.
    is_binary = data.rank_shift == data.weight_bits + 1
    max_gain = np.float32(level_sum * (weight - level_sum)) if is_binary else np.float32(np.inf)
    if is_binary and len(rows) <= MAX_SMALL_NODE_ROWS:
        drawn_count, feature, lower_rank, upper_rank = _find_perfect_split(
            data, workspace, rows, candidate_count
        )
        if feature >= 0:
            return max_gain, feature, lower_rank, upper_rank
    for start in range(0, candidate_count, LANES):
        stop = min(start + LANES, candidate_count)
        _draw_features(workspace.features, max(start, drawn_count), stop, workspace.rng_state)
        candidates = workspace.features[start:stop]
        gather_keys(data.ranks, candidates, rows, workspace.planes, workspace.block)
        sort_columns(workspace.block, len(rows))
        _scan_columns(data, workspace, len(rows), weight, level_sum)
        best_lane = -1
        for lane in range(stop - start):
            if workspace.lane_best[0, lane] > gain:
                gain = workspace.lane_best[0, lane]
                best_lane = lane
        if best_lane >= 0:
            row = np.int64(workspace.lane_best[1, best_lane])
            feature = np.int64(candidates[best_lane])
            lower_rank = np.int64(workspace.block[row - 1, best_lane] >> np.uint64(data.rank_shift))
            upper_rank = np.int64(workspace.block[row, best_lane] >> np.uint64(data.rank_shift))
        if gain >= max_gain:
            break
    return gain, feature, lower_rank, upper_rank
