"""Express a saved model, with its frozen adjustment, as a weight table on the input's scale."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biomm.data.scales import detect_scale, is_methylation
from biomm.inference.bundle import ModelBundle
from biomm.io.frames import write_result
from biomm.io.tables import check_unique
from biomm.methods.external.config import TableScale, get_companion_path, get_companion_paths
from biomm.methods.external.weight_table import (
    CLASS_SEPARATOR,
    COEFFICIENT_COLUMN,
    INTERCEPT,
    LEVEL_SEPARATOR,
    MEAN_COLUMN,
    METHYLATION_TABLE_SCALES,
    OUTCOME_LINKS,
    TERM_COLUMN,
    WeightTable,
)
from biomm.utils.files import StrPath, write_json

DIGIT_COUNT = 10  # the intercept cancels a sum over as many as a million features
PREDICTION_FORMULAS = {
    "binary": "The probability of a case is 1 / (1 + exp(-sum)).",
    "continuous": "The sum is the predicted value.",
    "multiclass": "A class's probability is 1 / (1 + exp(-sum)), divided by the classes' total.",
    "survival": "The probability of the event by time {horizon:g} is 1 - exp(-exp(sum)).",
}


def _list_covariate_terms(bundle: ModelBundle) -> list[str]:
    """Name the covariate columns of the design."""
    terms = []
    for name, levels in bundle.metadata.covariate_levels.items():
        terms += [name] if levels is None else [name + LEVEL_SEPARATOR + level for level in levels]
    return terms


def _detect_table_scale(bundle: ModelBundle) -> TableScale:
    adjustment = bundle.adjustment
    moments = pd.DataFrame(
        {"mean": adjustment.means, "std": adjustment.standard_deviations}, bundle.features
    )
    scale = detect_scale(moments[: bundle.metadata.main_feature_count])
    return next(
        (name for name, value in METHYLATION_TABLE_SCALES.items() if value == scale), "unchanged"
    )


def build_weight_table(bundle: ModelBundle) -> WeightTable:
    """Return the main effects. The products of modules enter the intercept at their mean."""
    adjustment = bundle.adjustment
    rows = bundle.main_effect_rows
    covariate_terms = _list_covariate_terms(bundle)
    terms = pd.Index([*bundle.features, *covariate_terms], dtype=str)
    check_unique([INTERCEPT, *terms], "term", "The weight table")
    slopes = adjustment.slopes[rows]
    covariate_slopes, component_slopes = np.hsplit(slopes, [len(covariate_terms)])
    # A component is a linear function of the centered features, so it is folded into their weights.
    feature_weights = (
        bundle.coefficients.projections[rows].astype(float) * adjustment.factors
        - component_slopes @ adjustment.loadings.T
    )
    intercepts = (
        bundle.coefficients.offsets[rows]
        + adjustment.offsets[rows]
        + slopes @ adjustment.design_means
        - feature_weights @ adjustment.means.astype(float)
    )
    if bundle.linear_agreement is not None:
        intercepts += bundle.linear_agreement.mean_differences
    coefficients = pd.DataFrame(
        np.hstack([feature_weights, -covariate_slopes]).T,
        terms,
        bundle.class_names or [COEFFICIENT_COLUMN],
    )
    means = np.concatenate([adjustment.means, adjustment.design_means[: len(covariate_terms)]])
    table = WeightTable(
        coefficients,
        intercepts,
        pd.Series(means, terms),
        OUTCOME_LINKS[bundle.outcome_type.name],
        _detect_table_scale(bundle),
        tuple(covariate_terms),
        bundle.metadata.outcome_parameters.get("horizon"),
    )
    return table.select_terms(terms[coefficients.any(axis=1)])


def _build_metadata(bundle: ModelBundle, table: WeightTable) -> dict[str, Any]:
    metadata = bundle.metadata
    content = {
        "biomm": metadata.version,
        "simulated": metadata.is_simulated,
        "outcome": metadata.outcome.column,
        "outcome_type": bundle.outcome_type.name,
        **metadata.outcome_parameters,
        "link": table.link,
        "prediction": _describe_prediction(bundle),
        "scale": table.scale,
        "covariate_terms": table.covariate_terms,
        "omitted_product_count": sum(bundle.product_counts),
    }
    if (agreement := bundle.linear_agreement) and any(bundle.product_counts):
        content["agreement"] = {
            "correlation": agreement.correlations.tolist(),
            "rmse": agreement.root_mean_squared_errors.tolist(),
        }
    if baseline := bundle.baseline_hazard:
        content["baseline_hazard"] = {
            name: value.tolist() for name, value in baseline._asdict().items()
        }
    return content


def list_export_paths(bundle: ModelBundle, path: StrPath) -> dict[str, Path]:
    """Return the files of `write_export`, by their content."""
    class_paths = {
        f"class {name}": get_companion_path(path, f"class{index}.csv")
        for index, name in enumerate(bundle.class_names, start=1)
    }
    return {"weights": Path(path), **class_paths, **get_companion_paths(path)}


def _write_terms(path: StrPath, values: pd.DataFrame) -> None:
    write_result(path, values.rename_axis(TERM_COLUMN).reset_index(), ",", DIGIT_COUNT)


def write_export(bundle: ModelBundle, table: WeightTable, path: StrPath) -> None:
    """Write `table`, the weight table of `bundle`.

    biolearn reads any third column as a sample, so the means and each class have their own file.
    """
    paths = list_export_paths(bundle, path)
    intercept = pd.DataFrame([table.intercepts], [INTERCEPT], table.coefficients.columns)
    weights = pd.concat([intercept, table.coefficients])
    for name in bundle.class_names:
        _write_terms(paths[f"class {name}"], weights[name].to_frame(COEFFICIENT_COLUMN))
    if bundle.class_names:
        weights = weights.add_prefix(COEFFICIENT_COLUMN + CLASS_SEPARATOR)
    _write_terms(paths["means"], table.means.to_frame(MEAN_COLUMN))
    write_json(paths["metadata"], _build_metadata(bundle, table))
    _write_terms(path, weights)


def _describe_prediction(bundle: ModelBundle) -> str:
    formula = PREDICTION_FORMULAS[bundle.outcome_type.name]
    return formula.format(**bundle.metadata.outcome_parameters)


def _describe_agreement(bundle: ModelBundle, has_fixed_covariates: bool) -> str:
    condition = " for samples with the mean covariates" if has_fixed_covariates else ""
    if not any(bundle.product_counts):
        return f"The table reproduces `biomm predict --adjust frozen`{condition}."
    omitted = (
        f"The table omits the model's {sum(bundle.product_counts)} product(s) of modules, so it "
        f"approximates `biomm predict --adjust frozen`{condition}."
    )
    if (agreement := bundle.linear_agreement) is None:
        return f"{omitted} This model predates the record of their agreement: rerun its study."
    # Rounding must not present an approximation as exact.
    correlation = np.floor(1e4 * agreement.correlations.min()) / 1e4
    return (
        f"{omitted} In the training samples, their linear predictors have a correlation of "
        f"{correlation:.4f} and an RMSE of {agreement.root_mean_squared_errors.max():.3g}"
        f"{' in the worst class' if bundle.class_names else ''}."
    )


def describe_export(bundle: ModelBundle, table: WeightTable) -> list[str]:
    """Return what a user of `table`, the weight table of `bundle`, must know."""
    feature_count = len(table.coefficients) - len(table.covariate_terms)
    if table.scale in METHYLATION_TABLE_SCALES:
        values = str(METHYLATION_TABLE_SCALES[table.scale])
    elif is_methylation(bundle.features[: bundle.metadata.main_feature_count]):
        values = "values as in training"
    else:
        values = "values as in training (raw counts as log2(counts per million + 1))"
    lines = [
        f"Sum the intercept and each coefficient times its term: {feature_count:,} features, as "
        f"{values}.",
        _describe_prediction(bundle),
    ]
    if table.covariate_terms:
        lines.append(
            f"The table also has the covariate terms {', '.join(table.covariate_terms)}. Supply "
            "them as rows of the matrix, or export with --without-covariates."
        )
    has_fixed_covariates = bool(bundle.metadata.covariate_levels) and not table.covariate_terms
    lines.append(_describe_agreement(bundle, has_fixed_covariates))
    if bundle.metadata.is_simulated:
        lines.append("The model was trained on simulated data.")
    return lines
