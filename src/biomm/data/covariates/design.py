"""Encode covariates as a design matrix."""

import numpy as np
import pandas as pd

from biomm.utils.errors import InputError, format_examples

type Levels = dict[str, list[str] | None]  # of each covariate; None for a numeric one


def get_levels(table: pd.DataFrame) -> Levels:
    return {
        str(name): None if values.dtype == float else sorted(set(values.dropna()))
        for name, values in table.items()
    }


def encode_covariates(table: pd.DataFrame, levels: Levels | None = None) -> np.ndarray:
    """Return samples x terms: numeric covariates unchanged, and categorical ones one-hot."""
    if levels is None:
        levels = get_levels(table)
    columns = [np.empty((len(table), 0))]
    for name, covariate_levels in levels.items():
        values = table[name]
        if (covariate_levels is None) != (values.dtype == float):
            examples = format_examples([*values[:2], *(covariate_levels or [])[:2]])
            raise InputError(
                f"The covariate {name!r} is numeric in one cohort and categorical in another "
                f"({examples}). Use the same coding in both."
            )
        if covariate_levels is None:
            columns.append(values.to_numpy(float)[:, None])
        else:
            # With a missing value, to_numpy(str) truncates every string to one character.
            texts = values.to_numpy(object).astype(str)
            columns.append(texts[:, None] == np.array(covariate_levels, str))
    return np.hstack(columns)
