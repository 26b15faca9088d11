"""Parse and impute the covariates of a sample table."""

import numpy as np
import pandas as pd

from biomm.io.delimited import normalize_name
from biomm.io.numbers import mask_missing_codes
from biomm.io.tables import normalize_values, parse_numbers
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog

AGE_RANGE = (-1, 120)  # years; prenatal ages are negative
MAX_IMPOSSIBLE_FRACTION = 0.1  # above this, the ages are assumed to be in another unit
MISSING_LEVEL = "(missing)"
SEX_ALIASES = {"m": "male", "f": "female", "man": "male", "woman": "female"}
BOOLEAN_ALIASES = {"y": "yes", "true": "yes", "n": "no", "false": "no"}


def is_age(name: object) -> bool:
    return normalize_name(name) == "age"


def is_sex(name: object) -> bool:
    return normalize_name(name) in ("sex", "gender")


def parse_levels(values: pd.Series) -> pd.Series:
    """Return the normalized levels of a categorical column."""
    levels = normalize_values(values)
    return levels.replace(SEX_ALIASES) if is_sex(values.name) else levels


def unify_levels(levels: pd.Series) -> pd.Series:
    """Return one spelling for the levels 'y' and 'yes', and for 'ex-smoker' and 'ex smoker'.

    A level's spelling does not depend on the other levels, so that it is the same in every cohort.
    """
    spaced = levels.str.replace(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])", " ", regex=True)
    return spaced.replace(BOOLEAN_ALIASES)


def parse_covariate(values: pd.Series, categorical: bool, source: str) -> pd.Series:
    """Return floats or levels. Missing values, and codes such as -999, are NaN."""
    if categorical:
        return unify_levels(parse_levels(values))
    numbers = parse_numbers(values)
    is_present = values.notna()
    is_mostly_text = is_present.any() and numbers.count() <= is_present.sum() / 2
    if is_mostly_text and not is_age(values.name):
        return unify_levels(parse_levels(values))
    non_numeric = values[is_present & numbers.isna()]
    if len(non_numeric):
        raise InputError(
            f"The numeric column {values.name!r} of {source} has the non-numeric values "
            f"{format_examples(non_numeric)} (samples {format_examples(non_numeric.index, 3)}). "
            "Write NA for a missing value, or list the column under adjust.categorical."
        )
    return mask_missing_codes(numbers)


def mask_impossible_ages(ages: pd.Series, qc_log: QcLog) -> pd.Series:
    """Replace isolated ages outside `AGE_RANGE` by NaN."""
    is_impossible = ages.notna() & ~ages.between(*AGE_RANGE)
    if is_impossible.sum() > max(1, MAX_IMPOSSIBLE_FRACTION * ages.count()):
        return ages
    for sample, age in ages[is_impossible].items():
        reason = f"an age of {age:g} is impossible: treated as missing"
        qc_log.add("sample", [sample], "flagged", reason)
    return ages.mask(is_impossible)


def impute_covariate(values: pd.Series, qc_log: QcLog) -> pd.Series:
    """Replace missing values by the mean, or by `MISSING_LEVEL` in a categorical covariate."""
    samples = values.index[values.isna()]
    if values.dtype != float:
        qc_log.add("sample", samples, "imputed", f"no {values.name}: assigned a separate level")
        return values.fillna(MISSING_LEVEL).astype(str)
    qc_log.add("sample", samples, "imputed", f"no {values.name}: set to the cohort's mean")
    return values.fillna(np.nan_to_num(values.mean()))
