"""Convert a saved model's linear predictors to the columns of `biomm predict`."""

from collections.abc import Sequence

import numpy as np

from biomm.inference.bundle import ModelBundle
from biomm.utils.errors import InputError


def build_score_columns(
    bundle: ModelBundle, linear_predictors: np.ndarray, times: Sequence[float] = ()
) -> dict[str, np.ndarray]:
    """Return `score` as in predictions.tsv, and the further columns of the outcome's type.

    `linear_predictors` is samples x outputs. `times` defaults to a survival model's horizon.
    """
    outcome_type = bundle.outcome_type
    predictions = outcome_type.merge_outputs(outcome_type.apply_inverse_link(linear_predictors))
    columns = {"score": predictions.max(axis=1)}
    if class_names := bundle.class_names:
        columns["predicted_class"] = np.array(class_names, object)[predictions.argmax(axis=1)]
        for name, probabilities in zip(class_names, predictions.T, strict=True):
            columns[f"probability_{name}"] = probabilities
    if baseline := bundle.baseline_hazard:
        times = list(times) or [bundle.metadata.outcome_parameters["horizon"]]
        columns["risk_score"] = linear_predictors[:, 0]
        survival = baseline.compute_survival(predictions[:, 0], np.array(times))
        for time, probabilities in zip(times, survival.T, strict=True):
            columns[f"survival_{time:.15g}"] = probabilities
    return columns


def check_times(bundle: ModelBundle, times: Sequence[float]) -> None:
    """Raise InputError unless the model gives a survival probability at each of `times`."""
    if not len(times):
        return
    if bundle.baseline_hazard is None:
        raise InputError(
            f"times applies to a survival model, and this model is {bundle.outcome_type.name}."
        )
    bundle.baseline_hazard.compute_survival(np.empty(0), np.array(times))
