"""Express another cohort's covariates in the training cohort's terms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomm.data.covariates.design import Levels, encode_covariates, get_levels
from biomm.data.covariates.measured import MISSING_LEVEL
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog

type Ranges = dict[str, tuple[float, float]]  # of each numeric covariate that varies

RANGE_STANDARD_DEVIATIONS = 6
RANGE_EXTREME_MULTIPLE = 2  # of the largest deviation in training, for a skewed covariate


def compute_plausible_ranges(table: pd.DataFrame) -> Ranges:
    """Return, for the training cohort's `table`, the limits beyond which a value is far outside.

    The limits are rounded, so that a saved model reveals no sample's value.
    """
    ranges = {}
    for name, values in table.select_dtypes(float).items():
        deviations = (values - values.mean()).abs()
        radius = max(
            RANGE_STANDARD_DEVIATIONS * values.std(), RANGE_EXTREME_MULTIPLE * deviations.max()
        )
        if values.nunique() > 1:
            radius = float(f"{radius:.1e}")
            ranges[str(name)] = (values.mean() - radius, values.mean() + radius)
    return ranges


def check_covariate_ranges(table: pd.DataFrame, ranges: Ranges, remedy: str) -> None:
    """Raise InputError, ending in `remedy`, if a value of `table` is outside `ranges`."""
    for name in table.select_dtypes(float).columns.intersection(list(ranges)):
        low, high = ranges[name]
        outliers = table[name][(table[name] < low) | (table[name] > high)]
        if len(outliers):
            raise InputError(
                f"The covariate {name!r} is far outside the training cohort's range in "
                f"{len(outliers):,} sample(s): {format_examples(outliers.index, 3)} have "
                f"{format_examples(outliers.map('{:g}'.format), 3)}, and the limits are {low:.3g} "
                f"and {high:.3g}. Check its unit. {remedy}"
            )


def find_new_levels(table: pd.DataFrame, levels: Levels) -> dict[str, list[str]]:
    """Return the levels in `table` that `levels` lacks, for each covariate that has some."""
    new_levels = {
        name: sorted(set(table[name].dropna()) - {*known_levels, MISSING_LEVEL}, key=str)
        for name, known_levels in levels.items()
        if known_levels is not None
    }
    return {name: values for name, values in new_levels.items() if values}


def check_no_new_levels(table: pd.DataFrame, levels: Levels, remedy: str) -> None:
    """Raise InputError, ending in `remedy`, if `table` has a level that `levels` lacks."""
    for name, new_levels in find_new_levels(table, levels).items():
        raise InputError(
            f"The covariate {name!r} has the levels {format_examples(new_levels)}, which the "
            f"training cohort lacks ({format_examples(levels[name] or [])}), so its adjustment "
            f"does not apply. {remedy}"
        )


def encode_with_training_levels(table: pd.DataFrame, levels: Levels) -> np.ndarray:
    """Encode `table`, with NaN in the columns of a missing value or of a new level."""
    columns = [np.empty((len(table), 0))]
    for name, known_levels in levels.items():
        encoded = encode_covariates(table[[name]], {name: known_levels})
        if known_levels is not None:
            encoded[~encoded.any(axis=1)] = np.nan
        columns.append(encoded)
    return np.hstack(columns)


def match_units(table: pd.DataFrame, training: pd.DataFrame, qc_log: QcLog) -> pd.DataFrame:
    """Rescale and flag each numeric covariate whose median is outside the range of `training`."""
    table = table.copy()
    for name, (low, high) in compute_plausible_ranges(training).items():
        if table[name].dtype != float:
            continue  # encoding reports it
        median = table[name].median()
        if not low <= median <= high:
            z_scores = ((table[name] - table[name].mean()) / table[name].std()).fillna(0)
            table[name] = training[name].mean() + training[name].std() * z_scores
            reason = (
                f"The covariate {name} has a median of {median:.3g}, against "
                f"{training[name].median():.3g} in training. It was rescaled to the training mean "
                "and variance: check its unit."
            )
            qc_log.add("check", [name], "flagged", reason, code="covariate_mismatch")
    return table


def pool_covariates(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the training cohorts' `tables`, in the first one's units."""
    first, *others = tables
    for table in others:
        encode_covariates(table, get_levels(first))  # rejects text against numbers
    return pd.concat([first, *(match_units(table, first, QcLog()) for table in others)])


def align_covariates(table: pd.DataFrame, training: pd.DataFrame, qc_log: QcLog) -> np.ndarray:
    """Encode a test cohort's `table` so that a model of `training` applies to it.

    A new level takes the training frequencies. A numeric covariate whose median is out of range is
    in another unit, and is rescaled to the training mean and variance. Both are flagged.
    """
    levels = get_levels(training)
    table = match_units(table, training, qc_log)
    for name, (low, high) in compute_plausible_ranges(training).items():
        if table[name].dtype == float:
            table[name] = table[name].clip(low, high)
    encoded = encode_with_training_levels(table, levels)
    for name, new_levels in find_new_levels(table, levels).items():
        if training[name].nunique() > 1:
            reason = (
                f"{table[name].isin(new_levels).sum():,} of {len(table):,} samples have a level of "
                f"{name} that training lacks ({format_examples(new_levels, 3)}). They were given "
                "the training frequencies, so the covariates' baseline cannot use it for them."
            )
            qc_log.add("check", [name], "flagged", reason, code="covariate_mismatch")
    return np.where(np.isnan(encoded), encode_covariates(training).mean(axis=0), encoded)
