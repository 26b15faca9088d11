"""A random forest: exact splits, floor(sqrt(p)) candidate features a node, fully grown trees."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from biomm.learners.base import CompiledLearner, FittedLearner, count_bytes
from biomm.learners.forest.grow import grow_trees
from biomm.learners.forest.layout import allocate_workspace, rank_features, select_samples
from biomm.learners.forest.predict import predict_forests
from biomm.learners.forest.trees import ForestBuilder, Forests
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples


@dataclass(frozen=True, eq=False)
class FittedForest(FittedLearner):
    forests: Forests
    feature_importances: np.ndarray
    aligns_levels: bool = False  # as published; aligning would also score every in-bag sample

    @property
    def byte_count(self) -> int:
        return count_bytes(*self.forests, self.feature_importances)

    def _predict_selected(self, values: np.ndarray, is_selected: np.ndarray) -> np.ndarray:
        # The kernel does not check bounds.
        feature_count = len(self.feature_importances)
        resample_count = len(self.forests.roots)
        if len(values) != feature_count or is_selected.shape != (resample_count, values.shape[1]):
            raise ValueError(
                f"Expected {feature_count} features and {resample_count} resamples, got values of "
                f"shape {values.shape} and counts of shape {is_selected.shape}."
            )
        return predict_forests(self.forests, values, is_selected)

    def predict(self, values: np.ndarray) -> np.ndarray:
        shape = (len(self.forests.roots), values.shape[1])
        return self._predict_selected(values, np.ones(shape, bool))

    def predict_held_out(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return self._predict_selected(values, np.ascontiguousarray(counts == 0))


@dataclass(frozen=True)
class RandomForest(CompiledLearner):
    """One forest for each resample. Each tree is grown on its own bootstrap of that resample."""

    tree_count: int = 100

    @classmethod
    def create(cls, tree_count: int) -> Self:
        return cls(tree_count)

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedForest:
        # numba compiles a kernel again for each array layout, and for read-only arrays.
        ranked = rank_features(np.require(values, np.float32, ["C", "W"]), target)
        builder = ForestBuilder(self.tree_count, len(target))
        importances = np.zeros(len(values))
        for counts, seed in zip(resamples.counts, resamples.seeds, strict=True):
            in_bag = np.flatnonzero(counts)
            in_bag_data = select_samples(ranked, in_bag)
            population = np.repeat(np.arange(len(in_bag), dtype=np.uint32), counts[in_bag])
            workspace = allocate_workspace(in_bag_data, len(population), seed)
            grow_trees(
                in_bag_data, workspace, builder.buffer, population, isqrt(len(values)), importances
            )
            builder.flush_buffer()
        return FittedForest(builder.build_forests(), importances)

    def compile_kernels(self, values: np.ndarray, target: np.ndarray, loss: Loss) -> None:
        CompiledLearner.compile_kernels(RandomForest(tree_count=1), values, target, loss)
