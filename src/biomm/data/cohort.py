"""A cohort after pairing: its store, and the rows and columns of it that the study uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from biomm.data.matrix import FeatureMatrix, Rows, StoredMatrix, SubMatrix
from biomm.io.store import Store
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath, read_json, write_json


@dataclass(frozen=True)
class Cohort:
    name: str
    store: Store
    samples: list[str]
    columns: np.ndarray  # the column of each sample in the store
    features: list[str]  # those within the limit on missing values

    @property
    def source(self) -> str:
        return self.store.metadata["source"]

    def read(self, rows: Rows) -> np.ndarray:
        """Return the values of the cohort's samples at `rows` of the store."""
        return self.store.read(rows).take(self.columns, axis=1)

    def read_frame(self, features: Sequence[str]) -> pd.DataFrame:
        """Return features x samples, omitting those of `features` that the store lacks."""
        rows = self.store.get_row_indices(features)
        is_present = rows >= 0
        values = self.read(rows[is_present])
        return pd.DataFrame(values, pd.Index(features)[is_present], self.samples, dtype=float)

    def get_matrix(self, features: Sequence[str]) -> FeatureMatrix:
        """Return a view of `features` x samples. The store must have every feature."""
        rows = self.store.get_row_indices(features)
        if absent := [features[index] for index in np.flatnonzero(rows < 0).tolist()]:
            raise InputError(f"{self.source} lacks the features {format_examples(absent)}.")
        return SubMatrix(StoredMatrix(self.store), rows=rows, columns=self.columns)


def write_pairing(path: StrPath, name: str, columns: pd.Series, features: list[str]) -> None:
    """Write the result of `pair_samples` for the cohort `name`."""
    pairing = {
        "name": name,
        "samples": list(columns.index),
        "columns": columns.tolist(),
        "features": features,
    }
    write_json(path, pairing)


def open_cohort(store: StrPath, pairing: StrPath) -> Cohort:
    """Open a cohort from its store's directory and the file that `write_pairing` wrote."""
    content = read_json(pairing)
    return Cohort(
        name=content["name"],
        store=Store(store),
        samples=content["samples"],
        columns=np.array(content["columns"]),
        features=content["features"],
    )
