"""BioMM in one process. The workflow calls the same two stages from separate jobs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
lazy from joblib import Parallel, delayed

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.learners.base import Learner
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.stage1 import CategoryModel, fit_category
from biomm.methods.biomm.stage2 import (
    Stage2Model,
    build_diagnostics,
    fit_calibrated_stage2,
)
from biomm.outcomes.base import Outcome
from biomm.stats.loss import Loss
from biomm.utils.rng import SeedKey

DEFAULT_MEMORY_BUDGET = 2**31
MIN_PARALLEL_SAMPLES = 32  # fewer are scored without the overhead of a thread pool


def _map_in_threads[Result](
    function: Callable[[int], Result], indices: Iterable[int], job_count: int | None
) -> Iterable[Result]:
    """Map over `indices`, in order. The kernels release the interpreter lock."""
    if job_count == 1:
        return map(function, indices)
    parallel = Parallel(job_count, prefer="threads", return_as="generator")
    return parallel(delayed(function)(index) for index in indices)


@dataclass(frozen=True, eq=False)
class BioMMModel(OutputModel):
    categories: Categories
    category_models: list[CategoryModel | None]  # None past the memory budget
    refit_category: Callable[[int], CategoryModel] | None  # it holds the training set
    stage2: Stage2Model
    diagnostics: FitDiagnostics
    job_count: int | None

    def _score_category(self, data: Dataset, category_index: int) -> np.ndarray:
        model = self.category_models[category_index]
        if model is None:
            assert self.refit_category is not None
            model = self.refit_category(category_index)
        return model.predict(data.features.read(self.categories.get_rows(category_index)))

    def _compute_scores(self, data: Dataset, is_required: np.ndarray) -> np.ndarray:
        """Score the categories of the mask `is_required`. The other rows are 0."""
        is_parallel = self.refit_category is not None or data.sample_count >= MIN_PARALLEL_SAMPLES
        indices = np.flatnonzero(is_required).tolist()
        rows = _map_in_threads(
            partial(self._score_category, data), indices, self.job_count if is_parallel else 1
        )
        scores = np.zeros((len(is_required), data.sample_count), np.float32)
        for index, row in zip(indices, rows, strict=True):
            scores[index] = row
        return scores

    def score_categories(self, data: Dataset) -> np.ndarray:
        return self._compute_scores(data, np.ones(len(self.category_models), bool))

    def predict(self, data: Dataset) -> np.ndarray:
        return self.stage2.predict(self._compute_scores(data, self.stage2.is_selected))


@dataclass(frozen=True)
class BioMM(Method[BioMMModel]):
    learner: str | Learner = "forest"
    stage1: Stage1Config = field(default_factory=Stage1Config)
    stage2: Stage2Config = field(default_factory=Stage2Config)
    memory_budget: float = DEFAULT_MEMORY_BUDGET  # bytes of stage-1 models; the rest are refitted
    job_count: int | None = 1

    config_sections: ClassVar = {
        "stage1": (Stage1Config, "One model, and one score, for each category."),
        "stage2": (Stage2Config, "A model of the category scores."),
    }

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {learner: cls(learner, config.stage1, config.stage2) for learner in config.learners}

    def find_conflicts(self, outcome_type: type[Outcome]) -> Iterator[str]:
        for stage, config in (("stage1", self.stage1.filter), ("stage2", self.stage2.filter)):
            if config is None or config.test == "correlation":
                continue
            if outcome_type.loss is not Loss.LOGISTIC:
                yield f"{stage}.filter cannot use {config.test} on a {outcome_type.name} outcome."
            elif (stage, config.test) == ("stage2", "chi_square"):
                yield "stage2.filter cannot use chi_square on scores."

    def _fit_category(
        self, training: TrainingSet, categories: Categories, seed: SeedKey, category_index: int
    ) -> CategoryModel:
        values = training.features.read(categories.get_rows(category_index))
        category_id = str(categories.ids[category_index])
        return fit_category(values, training, category_id, self.learner, self.stage1, seed)

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> BioMMModel:
        fit = partial(self._fit_category, training, categories, seed)
        models: list[CategoryModel | None] = []
        scores = []
        importances = []
        byte_count = 0
        for model in _map_in_threads(fit, range(len(categories.ids)), self.job_count):
            scores.append(model.out_of_bag_scores)
            importances.append(model.feature_importances)
            byte_count += model.fitted_learner.byte_count
            models.append(model if byte_count <= self.memory_budget else None)
        category_scores = np.array(scores)
        stage2, out_of_fold = fit_calibrated_stage2(category_scores, training, self.stage2, seed)
        return BioMMModel(
            categories,
            models,
            refit_category=fit if byte_count > self.memory_budget else None,
            stage2=stage2,
            diagnostics=build_diagnostics(
                stage2, category_scores, np.concatenate(importances), out_of_fold, training
            ),
            job_count=self.job_count,
        )
