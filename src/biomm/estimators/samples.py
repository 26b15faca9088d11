"""Validate the per-sample arguments of the Python API."""

from typing import Any

import numpy as np
import pandas as pd

from biomm.outcomes.base import Outcome
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.preprocessing.splits import encode_groups
from biomm.utils.errors import InputError, format_examples


def validate_sample_weight(sample_weight: Any, sample_count: int) -> np.ndarray:
    """Return a copy of `sample_weight` as floats. None and a scalar stand for equal weights."""
    weights = np.asarray(1 if sample_weight is None else sample_weight).astype(float)
    if weights.ndim == 0:
        weights = np.full(sample_count, weights)
    if weights.shape != (sample_count,):
        raise InputError(f"sample_weight must have shape ({sample_count},), got {weights.shape}.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight must be finite and non-negative.")
    if not weights.any():
        raise InputError("sample_weight must have at least one non-zero value.")
    return weights


def validate_sample_groups(sample_groups: Any, is_included: np.ndarray) -> np.ndarray | None:
    """Return a group code for each sample of the mask `is_included`."""
    if sample_groups is None:
        return None
    if (shape := np.shape(sample_groups)) != is_included.shape:
        raise InputError(f"sample_groups must have shape {is_included.shape}, got {shape}.")
    codes = encode_groups(pd.Series(sample_groups)[is_included])
    if not codes.any():
        raise InputError("sample_groups must have at least 2 groups, got 1.")
    return codes


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, Outcome]:
    """Return the sorted classes of `y`, and their outcome. Of two, the second is the case."""
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"y has one class only among samples of positive weight: {format_examples(classes)}."
        )
    if len(classes) == 2:
        return classes, BinaryOutcome(labels.astype(float))
    return classes, MulticlassOutcome(labels.astype(float), list(map(str, classes)))


def validate_survival(y: Any) -> np.ndarray:
    """Return the times and events of `y`, which may be scikit-survival's structured array."""
    array = np.asarray(y)
    if array.dtype.names:
        fields = sorted(array.dtype.names, key=lambda name: array.dtype[name].kind == "b")
        array = np.column_stack([array[name] for name in fields])
    if array.shape[1:] != (2,):
        raise InputError(f"y must have two columns, time and event, got shape {array.shape}.")
    labels = pd.DataFrame(array).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    times, events = labels.T
    if not np.isfinite(labels).all():
        raise InputError("y has missing, infinite or non-numeric values. Remove those samples.")
    if (is_invalid := ~np.isin(events, [0, 1])).any():
        raise InputError(
            "The second column of y must be 1 for an event and 0 for a censored time, got "
            f"{format_examples(events[is_invalid])}. The first column is the time."
        )
    if (times < 0).any():
        raise InputError(f"y has the negative times {format_examples(times[times < 0])}.")
    return labels
