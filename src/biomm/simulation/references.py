"""Simulate references for the smoking, cell and age estimators, in the real files' formats."""

from pathlib import Path

import numpy as np
import pandas as pd
import rdata
from rdata.conversion import convert_python_to_r_data
from rdata.unparser import unparse_file

from biomm.data.covariates.estimators import INTERCEPT
from biomm.simulation.names import REFERENCE_FILES
from biomm.simulation.samples import CELL_PROPORTIONS

PROBES_PER_REFERENCE = 40


def _write_r_matrix(path: Path, name: str, table: pd.DataFrame) -> None:
    """Write `table` as the R matrix `name`."""
    r_data = convert_python_to_r_data({name: table.to_numpy().ravel("F")}, file_type="rda")
    # rdata writes no dimnames, so convert them as a pairlist and attach that as attributes.
    attributes = {
        "dim": np.array(table.shape, np.int32),
        "dimnames": [np.array(axis, str) for axis in table.axes],
    }
    vector = r_data.object.value[0]
    vector.attributes = convert_python_to_r_data(attributes, file_type="rda").object
    vector.info.attributes = True
    unparse_file(path, r_data, file_type="rda")


def _write_smoking_reference(path: Path, probes: list[str], rng: np.random.Generator) -> None:
    effects = rng.normal(0, 0.05, len(probes))
    columns = {
        "cpgs": pd.array(probes, "string[python]"),
        "reference_never_median_beta_all": rng.uniform(0.35, 0.65, len(probes)),
        "all_effect": effects,
        "weights": rng.uniform(1, 4, len(probes)),
    }
    rdata.write_rda(path, {"Illig_data": pd.DataFrame(columns)})


def _write_cell_reference(path: Path, probes: list[str], rng: np.random.Generator) -> None:
    profiles = rng.choice([0.1, 0.9], (len(probes), len(CELL_PROPORTIONS)))
    _write_r_matrix(path, "modelBloodCoef", pd.DataFrame(profiles, probes, list(CELL_PROPORTIONS)))


def _write_clock_reference(path: Path, probes: list[str], rng: np.random.Generator) -> None:
    weights = rng.normal(0, 1, len(probes))
    medians = rng.uniform(0.35, 0.65, len(probes))
    columns = {
        "CpGmarker": np.array([INTERCEPT, *probes]),
        "CoefficientTraining": np.array([1 - weights @ medians, *weights]),
        "medianByCpG": np.array([np.nan, *medians]),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


REFERENCE_WRITERS = {
    "smoking": _write_smoking_reference,
    "cells": _write_cell_reference,
    "clock": _write_clock_reference,
}


def write_references(directory: Path, probes: pd.Index, rng: np.random.Generator) -> None:
    """Write each reference on the next PROBES_PER_REFERENCE of `probes`."""
    for index, (kind, write_reference) in enumerate(REFERENCE_WRITERS.items()):
        start = index * PROBES_PER_REFERENCE
        reference_probes = list(probes[start : start + PROBES_PER_REFERENCE])
        write_reference(directory / REFERENCE_FILES[kind], reference_probes, rng)
