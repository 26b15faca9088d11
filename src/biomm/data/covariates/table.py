"""Build a cohort's table of measured and estimated covariates."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biomm.data.cohort import Cohort
from biomm.data.covariates.betas import read_betas
from biomm.data.covariates.estimators import ESTIMATORS
from biomm.data.covariates.measured import (
    impute_covariate,
    is_age,
    mask_impossible_ages,
    parse_covariate,
)
from biomm.data.covariates.names import ESTIMATED_COVARIATES
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

MIN_CALIBRATION_AGES = 10


def _run_estimator(
    cohort: Cohort, estimator: str, references: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    reference = references[estimator]
    try:
        return ESTIMATORS[estimator](read_betas(cohort, list(reference.index)), reference)
    except InputError as error:
        hint = " Alternatively, set adjust.missing_age to mean." if estimator == "clock" else ""
        raise InputError(f"{cohort.source}: {error}{hint}") from error


def impute_ages(ages: pd.Series, clock_ages: pd.Series, qc_log: QcLog) -> pd.Series:
    """Impute missing `ages` from `clock_ages`, calibrated linearly on the recorded ages."""
    has_age = ages.notna()
    reason = "no age: estimated by Horvath's clock"
    if has_age.sum() >= MIN_CALIBRATION_AGES and clock_ages[has_age].std() > 0:
        coefficients = np.polyfit(clock_ages[has_age], ages[has_age], deg=1)
        clock_ages = pd.Series(np.polyval(coefficients, clock_ages), clock_ages.index)
        error = (clock_ages - ages).abs().median()
        reason += f", calibrated on {has_age.sum()} known ages (median error {error:.1f} years)"
    qc_log.add("sample", ages.index[~has_age], "imputed", reason, code="age_from_clock")
    return ages.fillna(clock_ages)


def build_covariate_table(
    cohort: Cohort,
    samples: pd.DataFrame,
    names: Sequence[str],
    categorical: Sequence[str],
    references: Mapping[str, pd.DataFrame],
    qc_log: QcLog,
) -> pd.DataFrame:
    """Return floats and levels in the order of `cohort.samples`. Only ages are imputed."""
    table = pd.DataFrame(index=pd.Index(cohort.samples, dtype=str))
    for name in names:
        if name in ESTIMATED_COVARIATES:
            table = table.join(_run_estimator(cohort, ESTIMATED_COVARIATES[name], references))
            continue
        values = parse_covariate(
            samples[name][cohort.samples],
            categorical=name in categorical,
            source=samples.attrs["source"],
        )
        if is_age(name) and values.dtype == float:
            values = mask_impossible_ages(values, qc_log)
            if "clock" in references and values.isna().any():
                clock_ages = _run_estimator(cohort, "clock", references)["clock_age"]
                values = impute_ages(values, clock_ages, qc_log)
        table[name] = values
    return table


def impute_covariates(table: pd.DataFrame, qc_log: QcLog) -> pd.DataFrame:
    imputed = {name: impute_covariate(values, qc_log) for name, values in table.items()}
    return table.assign(**imputed)
