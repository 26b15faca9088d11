"""The memory layout of a forest's training data."""

from typing import NamedTuple

import numpy as np

from biomm.learners.forest.sort import REGISTER_ROWS
from biomm.learners.kernels.compile import compile_kernel
from biomm.learners.kernels.lanes import LANES
from biomm.learners.kernels.memory import allocate_aligned, take_columns

MIN_WEIGHT_BITS = 3
MAX_WEIGHT_BITS = 8
SAMPLE_SHIFT = 32


class RankedData(NamedTuple):
    """The training samples, ranked once for all trees.

    A sort key is rank | target level | weight, from the high bits down, so a node's sorted keys
    hold everything that the split search reads.
    """

    ranks: np.ndarray  # features x samples, shifted left by rank_shift
    rank_values: np.ndarray  # features x ranks: the feature value of each rank
    levels: np.ndarray  # the target, quantized to an unsigned integer
    target: np.ndarray
    weight_bits: int
    rank_shift: int


class Workspace(NamedTuple):
    counts: np.ndarray  # each sample's count in the current tree's bootstrap
    rows: np.ndarray  # its samples, grouped by node: sample << SAMPLE_SHIFT | level and weight
    spare_rows: np.ndarray
    spans: np.ndarray  # for each node: start row, stop row, weight and weighted sum of levels
    features: np.ndarray  # a permutation that starts with the current node's candidates
    planes: np.ndarray  # the ranks of LANES features, transposed so that a sample's are adjacent
    block: np.ndarray  # a node's keys: rows x LANES features
    lane_best: np.ndarray  # each lane's best gain, and the row of that gain
    rng_state: np.ndarray


@compile_kernel
def _rank_rows(
    values: np.ndarray, order: np.ndarray, shift: int, ranks: np.ndarray, rank_values: np.ndarray
) -> None:
    for feature in range(len(order)):
        rank = 0
        previous = values[feature, order[feature, 0]]
        for sample in order[feature]:
            rank += values[feature, sample] > previous
            previous = values[feature, sample]
            rank_values[feature, rank] = previous
            ranks[feature, sample] = rank << shift


def _quantize_target(target: np.ndarray) -> tuple[np.ndarray, int]:
    """Return levels and their bit count: 1 for two values, else 16. Only splits depend on them."""
    bit_count = 1 if len(np.unique(target)) <= 2 else 16
    scaled = (target - target.min()) / (np.ptp(target) or 1)
    return np.rint(scaled * (2**bit_count - 1)).astype(np.int64), bit_count


def rank_features(values: np.ndarray, target: np.ndarray) -> RankedData:
    """Rank each row of `values`, in the narrowest key type that fits."""
    target = target.astype(float)
    levels, level_bits = _quantize_target(target)
    used_bits = (len(target) - 1).bit_length() + level_bits
    key_bits = next(bits for bits in (16, 32, 64) if bits - used_bits >= MIN_WEIGHT_BITS)
    weight_bits = min(key_bits - used_bits, MAX_WEIGHT_BITS)
    rank_shift = weight_bits + level_bits
    ranks = np.zeros(values.shape, f"uint{key_bits}")
    rank_values = np.zeros(values.shape, np.float32)
    _rank_rows(values, np.argsort(values, axis=1), rank_shift, ranks, rank_values)
    return RankedData(ranks, rank_values, levels, target, weight_bits, rank_shift)


def select_samples(data: RankedData, indices: np.ndarray) -> RankedData:
    """Keep only a resample's samples. At two thirds of the size, the ranks fit in the CPU cache."""
    return data._replace(
        ranks=take_columns(data.ranks, indices),
        levels=data.levels[indices],
        target=data.target[indices],
    )


def allocate_workspace(data: RankedData, draw_count: int, seed: int) -> Workspace:
    key_type = data.ranks.dtype
    return Workspace(
        counts=np.zeros(len(data.target), np.int64),
        rows=np.zeros(draw_count + 1, np.int64),
        spare_rows=np.zeros(draw_count + 1, np.int64),
        spans=np.zeros((2 * draw_count, 4), np.int64),
        features=np.arange(len(data.ranks), dtype=np.uint32),
        planes=allocate_aligned((4, data.ranks.shape[1], LANES // 4), key_type),
        block=allocate_aligned((draw_count + REGISTER_ROWS, LANES), key_type),
        lane_best=allocate_aligned((2, LANES), np.float32),
        rng_state=np.array([seed], np.uint64),
    )
