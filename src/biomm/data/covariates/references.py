"""Read the estimators' reference tables, which are indexed by probe, and store them as JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy import rdata

from biomm.io.tables import get_column, parse_numbers, read_table
from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, read_json, write_json

type References = dict[str, pd.DataFrame]


def _read_r_table(path: StrPath) -> pd.DataFrame:
    try:
        content: Any = next(iter(rdata.read_rda(path, default_encoding="utf-8").values()))
        return content if isinstance(content, pd.DataFrame) else content.to_pandas()
    except Exception as error:  # rdata has no exception type of its own
        raise InputError(
            f"{path} is not an R data file that contains a table ({error})."
        ) from error


def _read_smoking_reference(path: StrPath) -> pd.DataFrame:
    table = _read_r_table(path)
    probes = get_column(table, path, "cpgs").to_numpy().astype(str)
    weights = get_column(table, path, "weights").to_numpy().astype(float)
    effects = get_column(table, path, "all_effect").to_numpy().astype(float)
    medians = get_column(table, path, "reference_never_median_beta_all").to_numpy().astype(float)
    return pd.DataFrame({"weight": weights * np.sign(effects), "never": medians}, probes)


def _read_cell_reference(path: StrPath) -> pd.DataFrame:
    table = _read_r_table(path)
    return pd.DataFrame(table.to_numpy(float), list(map(str, table.index)), list(map(str, table)))


def _read_clock_reference(path: StrPath) -> pd.DataFrame:
    table = read_table(path, ["CpGmarker"])
    weights = parse_numbers(get_column(table, path, "CoefficientTraining"))
    medians = parse_numbers(get_column(table, path, "medianByCpG"))
    probes = get_column(table, path, "CpGmarker").astype(str).to_numpy()
    return pd.DataFrame({"weight": weights, "median": medians}).set_axis(probes)


REFERENCE_READERS = {
    "smoking": _read_smoking_reference,
    "cells": _read_cell_reference,
    "clock": _read_clock_reference,
}


def read_references(files: Mapping[str, StrPath]) -> References:
    """Read the upstream `files`, whose keys are those of `REFERENCE_READERS`."""
    return {name: REFERENCE_READERS[name](path) for name, path in files.items()}


def serialize_references(references: References) -> dict[str, Any]:
    return {name: table.to_dict("split") for name, table in references.items()}


def deserialize_references(content: Mapping[str, Any]) -> References:
    return {name: pd.DataFrame(**table, dtype=float) for name, table in content.items()}


def save_references(path: StrPath, references: References) -> None:
    write_json(path, serialize_references(references))


def load_references(path: StrPath) -> References:
    return deserialize_references(read_json(path))
