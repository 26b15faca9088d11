"""Real cohorts from the data directory."""

from functools import cache

import pandas as pd

from benchmarks.common import DATA


@cache
def read_real_cohort(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the matrix, features x samples, and the sample table in the same order."""
    matrix = pd.read_table(DATA / name / "matrix.tsv.gz", index_col=0, engine="pyarrow")
    samples = pd.read_table(DATA / name / "samples.tsv", index_col=0).rename(index=str)
    return matrix.astype("float32"), samples.loc[matrix.columns]
