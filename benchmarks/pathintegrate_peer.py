"""PathIntegrate's single-view model with its defaults, as a method for the scenarios."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
lazy from pathintegrate import PathIntegrate

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.utils.rng import SeedKey


@contextlib.contextmanager
def _suppress_output() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        yield


def _read_table(data: Dataset) -> pd.DataFrame:
    return pd.DataFrame(data.features.read(slice(None)).T, dtype=float).add_prefix("f")


@dataclass(frozen=True, eq=False)
class PathIntegrateModel(OutputModel):
    pipeline: Pipeline
    diagnostics: FitDiagnostics = field(default_factory=FitDiagnostics)

    def predict(self, data: Dataset) -> np.ndarray:
        with _suppress_output():
            return self.pipeline.predict_proba(_read_table(data))[:, 1]


@dataclass(frozen=True)
class PathIntegratePeer(Method[PathIntegrateModel]):
    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {"logit": cls()}

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> PathIntegrateModel:
        table = _read_table(training.data)
        rows = {
            name: [name, *table.columns[categories.get_rows(category_index)]]
            for category_index, name in enumerate(categories.ids)
        }
        pathways = pd.DataFrame.from_dict(rows, orient="index").rename(columns={0: "Pathway_name"})
        with _suppress_output():
            peer = PathIntegrate({"methylation": table}, training.target, pathways)
            # Its API cannot score a second cohort, so this is the pipeline that it cross-validates.
            pipeline = make_pipeline(
                StandardScaler().set_output(transform="pandas"),
                peer.sspa_method(pathways, peer.min_coverage),
                LogisticRegression(),
            )
            return PathIntegrateModel(pipeline.fit(table, training.target))
