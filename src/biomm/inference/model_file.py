"""Read and write model.npz, which holds plain arrays and JSON.

A binary or continuous model has format 1. Format 2 adds `product_counts`, `outcome_parameters` and
`baseline_*`, for the other outcome types. The keys `covariate_ranges`, `level_*` and `agreement_*`
are optional.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from biomm.data.covariates.measured import AGE_RANGE, is_age, unify_levels
from biomm.data.covariates.names import ESTIMATED_COVARIATES
from biomm.data.covariates.references import deserialize_references, serialize_references
from biomm.inference.bundle import LinearAgreement, ModelBundle, ModelMetadata, ProjectedAdjustment
from biomm.methods.stacked.model import Coefficients
from biomm.outcomes.config import OutcomeConfig
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.level import LevelReference
from biomm.stats.baseline_hazard import RelativeHazard
from biomm.utils.config import validate_config
from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, read_arrays, write_arrays

MAX_FORMAT_VERSION = 2
FORMAT_1_OUTCOME_KEYS = ("column", "case", "control", "exclude", "continuous")

# Each maps a field's name to its key in the file.
COEFFICIENT_KEYS = {
    "projections": "projections",
    "offsets": "offsets",
    "product_weights": "product_weights",
}
ADJUSTMENT_KEYS = {
    "means": "means",
    "standard_deviations": "deviations",
    "factors": "factors",
    "loadings": "loadings",
    "design_means": "design_means",
    "slopes": "slopes",
    "offsets": "shifts",
}
LEVEL_KEYS = {
    "rows": "level_rows",
    "design_slopes": "level_design_slopes",
    "scales": "level_scales",
    "outcome_slopes": "level_outcome_slopes",
    "explained_variance": "level_explained_variance",
}
AGREEMENT_KEYS = {
    "mean_differences": "agreement_mean_differences",
    "root_mean_squared_errors": "agreement_rmse",
    "correlations": "agreement_correlations",
}
BASELINE_KEYS = {"times": "baseline_times", "ratios": "baseline_ratios"}
METADATA_KEYS = {
    "is_simulated": "simulated",
    "layers": "layers",
    "covariate_levels": "levels",
    "main_feature_count": "n_main_features",
    "version": "biomm",
}
ADJUSTMENT_CONFIG_KEYS = {
    "covariates": "covariates",
    "categorical": "categorical",
    "missing_age": "missing_age",
    "pcs": "pcs",
    "standardize": "standardize",
    "balance": "balance",
}


def _export_fields(record: object, keys: Mapping[str, str]) -> dict[str, Any]:
    return {} if record is None else {key: getattr(record, name) for name, key in keys.items()}


def _import_fields(content: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {name: content[key] for name, key in keys.items()}


def _import_optional[Record](
    record_type: type[Record], arrays: Mapping[str, np.ndarray], keys: Mapping[str, str]
) -> Record | None:
    if arrays.keys().isdisjoint(keys.values()):
        return None
    return record_type(**_import_fields(arrays, keys))


def write_bundle(path: StrPath, bundle: ModelBundle) -> None:
    """Write the lowest format that holds `bundle`, so that earlier releases read all they can."""
    metadata = bundle.metadata
    version = MAX_FORMAT_VERSION if metadata.outcome_parameters else 1
    outcome = asdict(metadata.outcome)
    if version == 1:
        outcome = {key: outcome[key] for key in FORMAT_1_OUTCOME_KEYS}
    document: dict[str, Any] = {
        "features": bundle.features,
        "references": serialize_references(bundle.references),
        "covariate_ranges": bundle.covariate_ranges,
        "about": {
            **_export_fields(metadata.adjustment, ADJUSTMENT_CONFIG_KEYS),
            **_export_fields(metadata, METADATA_KEYS),
            "outcome": outcome,
        },
    }
    if version > 1:
        document["product_counts"] = bundle.product_counts
        document["outcome_parameters"] = metadata.outcome_parameters
    write_arrays(
        path,
        compress=True,
        format=version,
        json=np.frombuffer(json.dumps(document).encode(), np.uint8),
        continuous=metadata.outcome.continuous,
        **_export_fields(bundle.coefficients, COEFFICIENT_KEYS),
        **_export_fields(bundle.adjustment, ADJUSTMENT_KEYS),
        **_export_fields(bundle.level_reference, LEVEL_KEYS),
        **_export_fields(bundle.linear_agreement, AGREEMENT_KEYS),
        **_export_fields(bundle.baseline_hazard, BASELINE_KEYS),
    )


def _parse_bundle(arrays: Mapping[str, np.ndarray]) -> ModelBundle:
    document = json.loads(arrays["json"].tobytes())
    raw_metadata = document["about"]
    raw_metadata["levels"] = {
        name: levels and list(unify_levels(pd.Series(levels, dtype=str)))  # 0.1 kept each spelling
        for name, levels in raw_metadata["levels"].items()
    }
    raw_config = _import_fields(raw_metadata, ADJUSTMENT_CONFIG_KEYS)
    metadata = ModelMetadata(
        validate_config(AdjustmentConfig, raw_config, "the model"),
        validate_config(OutcomeConfig, raw_metadata["outcome"], "the model"),
        **_import_fields(raw_metadata, METADATA_KEYS),
        outcome_parameters=document.get("outcome_parameters", {}),
    )
    # Without stored ranges, age is the one covariate whose plausible range is known.
    age_ranges = dict.fromkeys(filter(is_age, metadata.covariate_levels), AGE_RANGE)
    return ModelBundle(
        Coefficients(**_import_fields(arrays, COEFFICIENT_KEYS)),
        document.get("product_counts", [len(arrays["product_weights"])]),
        ProjectedAdjustment(**_import_fields(arrays, ADJUSTMENT_KEYS)),
        list(map(str, document["features"])),
        deserialize_references(document["references"]),
        metadata,
        document.get("covariate_ranges", age_ranges),
        _import_optional(LevelReference, arrays, LEVEL_KEYS),
        _import_optional(LinearAgreement, arrays, AGREEMENT_KEYS),
        _import_optional(RelativeHazard, arrays, BASELINE_KEYS),
    )


def _check_arrays(bundle: ModelBundle, arrays: Mapping[str, np.ndarray]) -> None:
    """Raise ValueError unless `arrays` are finite and have the shapes that `bundle` implies."""
    feature_count = len(bundle.features)
    product_count = sum(bundle.product_counts)
    output_count = len(bundle.class_names) or 1
    if len(bundle.product_counts) != output_count or min(bundle.product_counts) < 0:
        raise ValueError(f"product_counts must have {output_count} non-negative entries")
    projection_count = output_count + 2 * product_count
    component_count = bundle.adjustment.loadings.shape[1]
    column_count = component_count + sum(
        1 if levels is None else len(levels) for levels in bundle.metadata.covariate_levels.values()
    )
    expected_shapes: dict[str, tuple[int, ...]] = {
        "projections": (projection_count, feature_count),
        "offsets": (projection_count,),
        "product_weights": (product_count,),
        "means": (feature_count,),
        "deviations": (feature_count,),
        "factors": (feature_count,),
        "loadings": (feature_count, component_count),
        "design_means": (column_count,),
        "slopes": (projection_count, column_count),
        "shifts": (projection_count,),
    }
    if bundle.linear_agreement is not None:
        expected_shapes |= dict.fromkeys(AGREEMENT_KEYS.values(), (output_count,))
    if bundle.metadata.outcome.time:
        expected_shapes |= dict.fromkeys(BASELINE_KEYS.values(), (len(arrays["baseline_times"]),))
    for key, shape in expected_shapes.items():
        if arrays[key].shape != shape or not np.isfinite(arrays[key]).all():
            raise ValueError(f"{key} must be a finite array of shape {shape}")


def _check_metadata(bundle: ModelBundle) -> None:
    """Raise ValueError if scoring would find the metadata of `bundle` incomplete."""
    metadata = bundle.metadata
    bundle.outcome_type(np.empty(0), **metadata.outcome_parameters)
    if not metadata.layers or not 0 < metadata.main_feature_count <= len(bundle.features):
        raise ValueError("layers or n_main_features does not match the features")
    for name in metadata.adjustment.covariates:
        if not (name in metadata.covariate_levels or name in ESTIMATED_COVARIATES):
            raise ValueError(f"the covariate {name!r} has no levels")
        if name in ESTIMATED_COVARIATES and ESTIMATED_COVARIATES[name] not in bundle.references:
            raise ValueError(f"the covariate {name!r} has no reference table")


def read_bundle(path: StrPath) -> ModelBundle:
    """Raises InputError if `path` is not a complete model of a supported format."""
    message = f"{path} is not a biomm model, or is damaged"
    try:
        arrays = read_arrays(path, MAX_FORMAT_VERSION)
    except InputError, FileNotFoundError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser share no error type
        raise InputError(f"{message}.") from error
    try:
        bundle = _parse_bundle(arrays)
        _check_arrays(bundle, arrays)
        _check_metadata(bundle)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{message} ({type(error).__name__}: {error}).") from error
    return bundle
