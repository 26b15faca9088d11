"""Score a cohort, or one sample, with a saved model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomm.data.cohort import Cohort
from biomm.data.config import MissingConfig
from biomm.data.covariates.design import encode_covariates
from biomm.data.covariates.measured import MISSING_LEVEL
from biomm.data.covariates.table import build_covariate_table, impute_covariates
from biomm.data.dataset import Dataset
from biomm.data.pairing import pair_samples
from biomm.inference.alignment import (
    AlignedMatrix,
    ImputedMatrix,
    check_coverage,
    check_feature_scale,
)
from biomm.inference.bundle import ModelBundle
from biomm.inference.mode import select_adjustment_mode
from biomm.inference.outputs import build_score_columns
from biomm.io.store import Store
from biomm.preprocessing.adjustment import adjust_cohort, build_design
from biomm.preprocessing.covariates import (
    check_covariate_ranges,
    check_no_new_levels,
    encode_with_training_levels,
)
from biomm.preprocessing.level import LevelReference, adjust_test_cohort, log_level
from biomm.utils.qc_log import QcLog

KEEP_INCOMPLETE = MissingConfig(per_sample=1, per_feature=1)  # `check_coverage` sets the limit


def _encode_covariates(bundle: ModelBundle, covariates: pd.DataFrame) -> np.ndarray:
    return encode_with_training_levels(covariates, bundle.metadata.covariate_levels)


def _project_with_cohort_adjustment(
    bundle: ModelBundle,
    matrix: AlignedMatrix,
    covariates: pd.DataFrame,
    reference: LevelReference | None,
    qc_log: QcLog,
) -> tuple[np.ndarray, float]:
    """Return the projections and the level weight, which is 0 without `reference`."""
    config = bundle.metadata.adjustment
    covariates = impute_covariates(covariates, qc_log)
    features = ImputedMatrix(matrix, bundle.adjustment.means)
    data = Dataset.from_matrix(features, encode_covariates(covariates))
    design = build_design(
        data, config, matrix.cohort.source, pca_feature_count=bundle.metadata.main_feature_count
    )
    if reference is None:
        return bundle.coefficients.project(adjust_cohort(data, config, design).features), 0.0
    data = Dataset.from_matrix(features, _encode_covariates(bundle, covariates))
    adjusted = adjust_test_cohort(data, design, config, bundle.adjustment.get_scaling(), reference)
    projected = bundle.coefficients.project(adjusted.data.features)
    covariate_effects = bundle.adjustment.slopes @ adjusted.design_shifts
    return projected - covariate_effects[:, None], adjusted.level_weight


def _project_with_frozen_adjustment(
    bundle: ModelBundle, matrix: AlignedMatrix, covariates: pd.DataFrame, qc_log: QcLog
) -> np.ndarray:
    covariates = covariates.mask(covariates.isin([MISSING_LEVEL]))
    remedy = "Score a whole cohort without --adjust frozen, or train without this covariate."
    check_no_new_levels(covariates, bundle.metadata.covariate_levels, remedy)
    for name, values in covariates.items():
        reason = f"no {name}: set to the training mean"
        qc_log.add("sample", values.index[values.isna()], "imputed", reason)
    check_feature_scale(bundle, matrix)
    data = Dataset.from_matrix(matrix, _encode_covariates(bundle, covariates))
    return bundle.adjustment.project(data, bundle.coefficients)


def score_store(
    bundle: ModelBundle,
    store: Store,
    samples: pd.DataFrame,
    adjust: str,
    qc_log: QcLog,
    times: Sequence[float] = (),
) -> pd.DataFrame:
    """Score the samples that are in both `store` and the sample table `samples`.

    `adjust` is one of ADJUSTMENT_OPTIONS. The result has the columns of `biomm predict`.
    """
    metadata = bundle.metadata
    columns, features = pair_samples(store, samples, qc_log, KEEP_INCOMPLETE)
    cohort = Cohort("", store, list(columns.index), columns.to_numpy(), features)
    matrix = AlignedMatrix(cohort, bundle.features)
    check_coverage(bundle, matrix, qc_log)
    categorical = [name for name, levels in metadata.covariate_levels.items() if levels is not None]
    covariates = build_covariate_table(
        cohort, samples, metadata.adjustment.covariates, categorical, bundle.references, qc_log
    )
    if adjust != "cohort":
        remedy = "To center it within a whole cohort instead, use --adjust cohort."
        check_covariate_ranges(covariates, bundle.covariate_ranges, remedy)
    mode = select_adjustment_mode(bundle, matrix, covariates, adjust)
    details: dict[str, object] = {"adjustment": mode}
    if mode == "cohort":
        reference = bundle.level_reference if adjust == "auto" else None
        projected, level_weight = _project_with_cohort_adjustment(
            bundle, matrix, covariates, reference, qc_log
        )
        if adjust == "auto":
            details["level_weight"] = level_weight
            log_level(level_weight, qc_log)
    else:
        projected = _project_with_frozen_adjustment(bundle, matrix, covariates, qc_log)
    scores = build_score_columns(bundle, bundle.compute_linear_predictors(projected), times)
    table = pd.DataFrame({"sample": cohort.samples, **scores, **details})
    if metadata.is_simulated:
        table["model"] = "trained on simulated data"
    return table


def summarize_qc_log(qc_log: QcLog) -> list[str]:
    """Return one line for each kind of record in `qc_log`, but none for a check that passed."""
    counts = qc_log.to_frame().groupby(["kind", "action", "reason"]).size()
    return [
        reason if kind == "check" else f"{count:,} {kind}(s) {action}: {reason}"
        for (kind, action, reason), count in counts.items()
        if action != "done"
    ]
