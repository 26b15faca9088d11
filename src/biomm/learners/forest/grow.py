"""Grow trees until their leaves are pure."""

import numpy as np

from biomm.learners.forest.layout import SAMPLE_SHIFT, RankedData, Workspace
from biomm.learners.forest.partition import partition_rows
from biomm.learners.forest.split import find_best_split
from biomm.learners.forest.trees import LEFT, TreeBuffer, append_leaf, append_split
from biomm.learners.kernels.compile import compile_function, compile_inline, compile_kernel
from biomm.learners.kernels.random import draw_integer


@compile_inline
def _get_weight(data: RankedData, row: int) -> int:
    return row & ((1 << data.weight_bits) - 1)


@compile_inline
def _get_level(data: RankedData, row: int) -> int:
    return (row & ((1 << SAMPLE_SHIFT) - 1)) >> data.weight_bits


@compile_inline
def _set_span(data: RankedData, workspace: Workspace, node: int, start: int, stop: int) -> None:
    weight = level_sum = 0
    rows = workspace.rows[start:stop]
    for index in range(len(rows)):
        weight += _get_weight(data, rows[index])
        level_sum += _get_weight(data, rows[index]) * _get_level(data, rows[index])
    span = workspace.spans[node]
    span[0] = start
    span[1] = stop
    span[2] = weight
    span[3] = level_sum


@compile_function
def _fill_rows(data: RankedData, counts: np.ndarray, rows: np.ndarray) -> int:
    """Write the in-bag samples to `rows`. A count that overflows a key takes several rows."""
    max_weight = (1 << data.weight_bits) - 1
    row_count = np.uint64(0)
    for sample in range(len(counts)):
        count = counts[sample]
        row = sample << SAMPLE_SHIFT | data.levels[sample] << data.weight_bits
        while count > max_weight:
            rows[row_count] = row | max_weight
            row_count += np.uint64(1)
            count -= max_weight
        rows[row_count] = row | count
        row_count += np.uint64(count > 0)
    return np.int64(row_count)


@compile_inline
def _is_pure(data: RankedData, rows: np.ndarray) -> bool:
    for index in range(1, len(rows)):  # noqa: SIM110  numba has no all() of a generator
        if _get_level(data, rows[index] ^ rows[0]):
            return False
    return True


@compile_inline
def _compute_mean(data: RankedData, rows: np.ndarray, weight: int) -> float:
    total = 0.0
    for row in rows:
        total += _get_weight(data, row) * data.target[np.uint64(row >> SAMPLE_SHIFT)]
    return total / weight


@compile_inline
def _compute_threshold(low: np.float32, high: np.float32) -> np.float32:
    midpoint = np.float32((np.float64(low) + np.float64(high)) / 2)
    return midpoint if midpoint < high else low


@compile_kernel
def grow_tree(
    data: RankedData,
    workspace: Workspace,
    buffer: TreeBuffer,
    candidate_count: int,
    importances: np.ndarray,
) -> int:
    """Append a tree grown on `workspace.counts` to `buffer`, and return its root's reference."""
    _set_span(data, workspace, 0, 0, _fill_rows(data, workspace.counts, workspace.rows))
    first_split = buffer.used_counts[0]
    root = 0
    node = 0
    node_count = 1
    while node < node_count:
        span = workspace.spans[node]
        start = span[0]
        stop = span[1]
        weight = span[2]
        rows = workspace.rows[start:stop]
        gain = -1.0
        feature = lower_rank = upper_rank = 0
        if not _is_pure(data, rows):
            gain, feature, lower_rank, upper_rank = find_best_split(
                data, workspace, rows, candidate_count, weight, span[3]
            )
        if gain < 0:
            reference = append_leaf(buffer, _compute_mean(data, rows, weight))
        else:
            importances[feature] += gain / weight
            rank_values = data.rank_values[feature]
            threshold = _compute_threshold(rank_values[lower_rank], rank_values[upper_rank])
            reference = append_split(buffer, feature, threshold)
            max_key = data.ranks.dtype.type(lower_rank << data.rank_shift)
            middle = start + partition_rows(
                rows, workspace.spare_rows, data.ranks[feature], max_key
            )
            _set_span(data, workspace, node_count, start, middle)
            _set_span(data, workspace, node_count + 1, middle, stop)
            node_count += 2
        if node == 0:
            root = reference
        else:  # in breadth-first order, nodes 2k + 1 and 2k + 2 are the children of split k
            buffer.splits[first_split + ((node - 1) >> 1), LEFT + ((node - 1) & 1)] = reference
        node += 1
    return root


@compile_kernel
def grow_trees(
    data: RankedData,
    workspace: Workspace,
    buffer: TreeBuffer,
    population: np.ndarray,
    candidate_count: int,
    importances: np.ndarray,
) -> None:
    """Fill `buffer` with trees, each grown on a bootstrap of the sample indices in `population`."""
    for tree in range(len(buffer.roots)):
        workspace.counts[:] = 0
        for _ in range(len(population)):
            workspace.counts[population[draw_integer(workspace.rng_state, len(population))]] += 1
        buffer.roots[tree] = grow_tree(data, workspace, buffer, candidate_count, importances)
