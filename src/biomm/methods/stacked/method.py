"""The entry of `stacked` in the registry of methods."""

from dataclasses import dataclass
from typing import Any, Self

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.data.feature_priors import FeaturePriors
from biomm.methods.base import Method, Model
from biomm.methods.stacked.model import StackedModel
from biomm.utils.rng import SeedKey
lazy from biomm.methods.stacked.fit import fit_stacked


@dataclass(frozen=True)
class Stacked(Method[StackedModel]):
    """`feature_priors` is outside evidence on the rows of the feature matrix."""

    feature_priors: FeaturePriors | None = None

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {"ridge": cls()}

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> StackedModel:
        (output,) = fit_stacked(training, categories, seed, self.feature_priors)
        return output

    def fit(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> Model[StackedModel]:
        outputs = fit_stacked(training, categories, seed, self.feature_priors)
        return Model(outputs, type(training.outcome))
