"""Bring a parsed matrix to normalized feature IDs and to the training cohort's scale."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.data.replicates import RowGroups, group_rows
from biomm.data.scales import (
    METHYLATION_SCALES,
    TAIL_FRACTION,
    UNIT_MARGIN,
    Scale,
    compute_log_cpm,
    compute_moments,
    compute_range,
    convert_methylation,
    detect_scale,
    has_counts,
    is_methylation,
    select_evenly,
)
from biomm.io.delimited import SUMMARY_PATTERN
from biomm.io.feature_ids import normalize_id
from biomm.io.store import (
    FEATURES_FILE,
    METADATA_FILE,
    VALUES_FILE,
    Store,
    iter_blocks,
    write_store,
)
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath, write_json
from biomm.utils.qc_log import QcLog

MAX_BETA_DIFFERENCE = 0.15  # between two cohorts' means, in the median probe
MAX_RANGE_RATIO = 4  # between two cohorts whose scales have different names
MAX_MEAN_DIFFERENCE = 2  # in the median feature, in training standard deviations
MAX_CENTERED_DISTANCE = 1.5  # the same, from zero
MIN_MIXTURE_PROBES = 50
MIN_OUT_OF_RANGE_FRACTION = 0.25  # of a sample's probes, for it not to be betas

type Conversion = Callable[[np.ndarray], np.ndarray]


class TrainingScale(NamedTuple):
    """The training cohort's features after harmonization."""

    moments: pd.DataFrame  # `mean` and `std`, indexed by feature
    is_saved_model: bool = False  # which does not record whether counts were normalized
    is_pooled: bool = False  # with the other cohort, which may then be on any scale


def _read_rows(store: Store, rows: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
    values = store.read(np.array(rows, np.int64))
    return pd.DataFrame(values, pd.Index(names, dtype=str), store.samples, dtype=float)


def read_training_scale(training: Store, store: Store, is_pooled: bool = False) -> TrainingScale:
    """Summarize the harmonized store `training` at features that the parsed `store` has too."""
    features = set(map(normalize_id, store.features))
    rows = select_evenly([row for row, name in enumerate(training.features) if name in features])
    names = [training.features[row] for row in rows]
    return TrainingScale(compute_moments(_read_rows(training, rows, names)), is_pooled=is_pooled)


def _read_detection_rows(
    store: Store, groups: RowGroups, training: TrainingScale | None
) -> pd.DataFrame:
    """Return the first row of evenly spaced features, which `training` must have too."""
    indices = np.arange(len(groups.features))
    if training is not None:
        indices = indices[pd.Index(groups.features).isin(training.moments.index)]
    selected = select_evenly(indices.tolist())
    names = [groups.features[index] for index in selected]
    return _read_rows(store, groups.rows[groups.offsets[selected]].tolist(), names)


def _check_one_scale(values: pd.DataFrame, source: str) -> None:
    """Reject a methylation matrix in which only some samples are betas."""
    is_out_of_range = (values - 0.5).abs() > 0.5 + UNIT_MARGIN
    probe_counts = values.count()
    fractions = (is_out_of_range.sum() / probe_counts)[probe_counts >= MIN_MIXTURE_PROBES]
    is_nonnegative = values.min()[fractions.index] >= 0
    betas = fractions.index[(fractions == 0) & is_nonnegative]
    others = fractions.index[fractions >= MIN_OUT_OF_RANGE_FRACTION]
    if len(betas) and len(others):
        raise InputError(
            f"{source} mixes scales: the samples {format_examples(betas, 3)} have betas, and "
            f"{format_examples(others, 3)} have values far outside 0 to 1, such as M-values or "
            "percentages. Convert all samples to one scale."
        )


def _compute_library_sizes(store: Store) -> np.ndarray:
    """Return each sample's total of assigned reads, or NaN for a sample without any."""
    is_gene = np.array([not SUMMARY_PATTERN.fullmatch(name) for name in store.features])
    totals = np.zeros(store.shape[1])
    for rows in iter_blocks(*store.shape):
        totals += np.nansum(store.read(rows)[is_gene[rows]], axis=0, dtype=float)
    return np.where(totals > 0, totals, np.nan)


def _compute_mean_distance(values: pd.DataFrame, moments: pd.DataFrame) -> float:
    """Return the median distance of the features' means from `moments`, on a log-like scale."""
    return (np.arcsinh(values.mean(axis=1)) - np.arcsinh(moments["mean"])).abs().median()


def _select_conversion(
    store: Store, values: pd.DataFrame, training: TrainingScale | None, qc_log: QcLog
) -> Conversion | None:
    if has_counts(values):
        normalize = partial(compute_log_cpm, library_sizes=_compute_library_sizes(store))
        if training is not None and training.is_saved_model:
            raw_distance = _compute_mean_distance(values, training.moments)
            if raw_distance < _compute_mean_distance(normalize(values), training.moments):
                return None
        reason = "raw counts were normalized to log2(counts per million + 1)"
        qc_log.add("check", ["scale"], "done", reason, code="counts_normalized")
        return normalize
    if training is None:
        return None
    scale = detect_scale(compute_moments(values))
    target = detect_scale(training.moments.reindex(values.index))
    if scale == target or scale not in METHYLATION_SCALES or target not in METHYLATION_SCALES:
        return None
    reason = f"{scale} were converted to the training cohort's {target}"
    qc_log.add("check", ["scale"], "done", reason, code="scale_converted")
    return partial(convert_methylation, source=scale, target=target)


def _are_comparable(moments: pd.DataFrame, expected: pd.DataFrame, is_converted: bool) -> bool:
    """Return whether two cohorts are on one scale, up to differences between platforms."""
    scale = detect_scale(moments)
    target = detect_scale(expected)
    if target == Scale.CENTERED:  # a few samples of such a cohort have nonzero means
        distance = (moments["mean"].abs() / expected["std"]).median()
        negative_fraction = (moments["mean"] < 0).mean()
        is_near_zero = distance <= MAX_CENTERED_DISTANCE and negative_fraction >= TAIL_FRACTION
        return scale == target or bool(is_near_zero)
    if scale == Scale.CENTERED and target == Scale.M_VALUES:
        scale = target
    if is_methylation(moments.index):
        # Other transformations look like M-values, so the probes' means must confirm these.
        if scale != target or not (is_converted or scale == Scale.M_VALUES):
            return scale == target
        means = pd.concat([moments["mean"], expected["mean"]], axis=1, keys=["test", "training"])
        betas = convert_methylation(means, scale)
        return (betas["test"] - betas["training"]).abs().median() <= MAX_BETA_DIFFERENCE
    smaller, larger = sorted(np.abs(compute_range(table)).max() for table in (moments, expected))
    if Scale.FRACTIONS in (scale, target):
        smaller = max(smaller, 1)
    return scale == target or larger <= MAX_RANGE_RATIO * smaller


def _describe_scale(moments: pd.DataFrame) -> str:
    lower, upper = compute_range(moments)
    return f"{detect_scale(moments)} (mostly {lower:.3g} to {upper:.3g})"


def _check_training_scale(
    raw: pd.DataFrame,
    conversion: Conversion | None,
    training: TrainingScale,
    source: str,
    qc_log: QcLog,
) -> None:
    """Require that `raw`, after `conversion`, is on the scale of `training`."""
    values = pd.DataFrame(conversion(raw.to_numpy()), raw.index) if conversion else raw
    moments = compute_moments(values)
    expected = training.moments.reindex(moments.index)
    scales = (
        f"{_describe_scale(compute_moments(raw))}, and the training cohort has "
        f"{_describe_scale(expected)}"
    )
    if not _are_comparable(moments, expected, is_converted=conversion is not None):
        if training.is_pooled:
            reason = f"it has {scales}. Each pooled cohort is standardized by itself"
            qc_log.add("check", ["scale"], "flagged", reason, code="scale_differs")
            return
        remedy = "Normalize it as the training cohort was"
        if not training.is_saved_model:
            remedy += ", or set the cohort's `convert_scale` to false to use it unchanged"
        raise InputError(
            f"{source} is not on the training cohort's scale: it has {scales}, and no conversion "
            f"makes their features' means agree. {remedy}."
        )
    differences = (moments["mean"] - expected["mean"]).abs() / expected["std"]
    if differences.median() > MAX_MEAN_DIFFERENCE:
        reason = (
            f"the median feature's mean is {differences.median():.1f} standard deviations from "
            "the training cohort's, as on another platform"
        )
        qc_log.add("check", ["scale"], "flagged", reason, code="scale_differs")


def _link_store(store: Store, directory: Path, features: list[str]) -> Store:
    """Create a store with new feature names, whose values are a link to those of `store`."""
    write_json(directory / FEATURES_FILE, {"features": features})
    link = directory / VALUES_FILE
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(store.directory.resolve() / VALUES_FILE, directory.resolve()))
    write_json(directory / METADATA_FILE, store.metadata)
    return Store(directory)


def harmonize_store(
    store: Store,
    directory: StrPath,
    qc_log: QcLog,
    training: TrainingScale | None = None,
    convert_scale: bool = True,
) -> Store:
    """Return `store` with normalized IDs, averaged replicates and the training cohort's scale.

    Parameters
    ----------
    store : Store
        One layer of one cohort, in which undetected values are already missing.
    directory : path
        For the result. Its values are a link to those of `store` unless one of them changes.
    qc_log : QcLog
    training : TrainingScale, optional
        None for the training cohort, whose scale is kept unless it has raw counts.
    convert_scale : bool
        If false, the scale is neither converted nor checked.

    Raises
    ------
    InputError
        If the scale differs from that of `training`, and no conversion is unambiguous.
    """
    source = store.metadata["source"]
    groups = group_rows(store.features, qc_log, () if training is None else training.moments.index)
    values = _read_detection_rows(store, groups, training)
    conversion = None
    if convert_scale and values.notna().any(axis=None):
        if is_methylation(values.index):
            _check_one_scale(values, source)
        conversion = _select_conversion(store, values, training, qc_log)
        if training is not None:
            _check_training_scale(values, conversion, training, source, qc_log)
    if conversion is None and groups.is_identity(store.shape[0]):
        return _link_store(store, Path(directory), groups.features)

    def read_block(block: slice) -> tuple[list[str], np.ndarray]:
        block_values = store.read(groups.get_rows(block))
        if conversion:
            block_values = conversion(block_values)
        return groups.features[block], groups.average(block, block_values)

    blocks = map(read_block, iter_blocks(len(groups.features), store.shape[1]))
    metadata = {key: value for key, value in store.metadata.items() if key != "samples"}
    return write_store(directory, store.samples, blocks, **metadata)
