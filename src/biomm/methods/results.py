"""Collect a method's held-out predictions over the splits of a study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.methods import Predictor
from biomm.methods.base import FitDiagnostics, Method, Model
from biomm.preprocessing.split_data import SplitData
from biomm.preprocessing.splits import Split
from biomm.utils.files import StrPath, read_arrays, write_arrays


class SplitScores(NamedTuple):
    """The scores of one split's test samples."""

    predictions: np.ndarray  # (sample_count, output_count)
    category_scores: np.ndarray  # (category_count, sample_count, output_count)
    out_of_fold_predictions: np.ndarray  # of its training samples, if the method has them


@dataclass(frozen=True, eq=False)
class MethodResult:
    """What a method passes to evaluation.

    The sample axis covers all samples of the study, with the cohorts concatenated in order. A
    score is the mean over the splits that held the sample out, and NaN if none did.

    Attributes
    ----------
    predictions : ndarray of shape (sample_count, output_count)
    diagnostics : FitDiagnostics
        Of the fit on all training samples.
    category_scores : ndarray of shape (category_count, sample_count, output_count)
    permuted_predictions : ndarray of shape (permutation_count, sample_count, output_count)
        From the refits on `StudyPlan.permuted_outcomes`.
    split_predictions : ndarray of shape (split_count, sample_count, output_count)
        In each split's own order: its training samples out of fold, then its test samples, then
        NaN for any others. Empty if the method gives no out-of-fold predictions.
    is_calibrated : bool
        If false, the predictions only rank the samples.
    """

    predictions: np.ndarray
    diagnostics: FitDiagnostics = field(default_factory=FitDiagnostics)
    category_scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    permuted_predictions: np.ndarray = field(default_factory=lambda: np.empty(0))
    split_predictions: np.ndarray = field(default_factory=lambda: np.empty(0))
    is_calibrated: bool = True

    def write(self, path: StrPath) -> None:
        write_arrays(
            path,
            compress=False,
            predictions=self.predictions,
            held_out_category_scores=self.category_scores,
            permuted_predictions=self.permuted_predictions,
            split_predictions=self.split_predictions,
            is_calibrated=self.is_calibrated,
            remark=self.diagnostics.remark,
            **self.diagnostics.get_arrays(),
        )

    @classmethod
    def read(cls, path: StrPath) -> MethodResult:
        arrays = read_arrays(path)
        predictions = arrays.pop("predictions")
        category_scores = arrays.pop("held_out_category_scores")
        permuted_predictions = arrays.pop("permuted_predictions")
        split_predictions = arrays.pop("split_predictions")
        is_calibrated = bool(arrays.pop("is_calibrated"))
        diagnostics = FitDiagnostics(str(arrays.pop("remark")), **arrays)
        return cls(
            predictions,
            diagnostics,
            category_scores,
            permuted_predictions,
            split_predictions,
            is_calibrated,
        )


type MethodResults = Mapping[Predictor, MethodResult]


def read_results(paths: Iterable[StrPath]) -> MethodResults:
    """Read files that are named <method>.<learner>.npz."""
    return {Predictor(*Path(path).stem.split(".", 1)): MethodResult.read(path) for path in paths}


def average_held_out(
    splits: Sequence[Split], scores: Sequence[np.ndarray], permutation_index: int | None = None
) -> np.ndarray:
    """Average `scores`, whose last two axes are each split's test samples and the outputs."""
    sample_count = len(splits[0].train_indices) + len(splits[0].test_indices)
    *leading_shape, _, output_count = scores[0].shape
    sums = np.zeros((*leading_shape, sample_count, output_count))
    counts = np.zeros((sample_count, 1))
    for split, split_scores in zip(splits, scores, strict=True):
        if split.permutation_index == permutation_index:
            sums[..., split.test_indices, :] += split_scores
            counts[split.test_indices] += 1
    return sums / np.where(counts > 0, counts, np.nan)


def _stack_split_predictions(scores: Sequence[SplitScores]) -> np.ndarray:
    parts = [
        np.vstack([part.out_of_fold_predictions, part.predictions])
        for part in scores
        if part.out_of_fold_predictions.size
    ]
    return np.array(
        [
            np.pad(part, [(0, len(parts[0]) - len(part)), (0, 0)], constant_values=np.nan)
            for part in parts
        ]
    )


def collect_result(
    splits: Sequence[Split], scores: Sequence[SplitScores], diagnostics: FitDiagnostics
) -> MethodResult:
    predictions = [split_scores.predictions for split_scores in scores]
    category_scores = [split_scores.category_scores for split_scores in scores]
    permutation_indices = sorted(
        {split.permutation_index for split in splits if split.permutation_index is not None}
    )
    return MethodResult(
        average_held_out(splits, predictions),
        diagnostics,
        average_held_out(splits, category_scores).astype(np.float32),
        np.array([average_held_out(splits, predictions, index) for index in permutation_indices]),
        _stack_split_predictions(scores),
    )


def run_method(
    method: Method, splits: Sequence[SplitData], categories: Categories, seed: int
) -> tuple[Model, MethodResult]:
    """Fit and score every split. Returns the model of the first split, and the result."""
    scores = []
    for data in reversed(splits):  # so that only the first split's model stays in memory
        model = method.fit(data.training, categories, data.get_seed_key(seed))
        scores.append(
            SplitScores(
                model.predict(data.test),
                model.score_categories(data.test),
                model.diagnostics.out_of_fold_predictions,
            )
        )
    return model, collect_result([data.split for data in splits], scores[::-1], model.diagnostics)
