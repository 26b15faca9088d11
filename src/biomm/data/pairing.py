"""Pair a matrix with its sample table by ID, and drop incomplete samples and features."""

import numpy as np
import pandas as pd

from biomm.data.config import MissingConfig
from biomm.data.sample_ids import format_platform_hint, match_samples
from biomm.io.store import Store, iter_blocks
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog


def _match_columns(store: Store, samples: pd.DataFrame, qc_log: QcLog) -> pd.Series:
    """Return each sample's column, sorted by ID so that the files' order has no effect."""
    source = store.metadata.get("source", str(store.directory))
    matches = match_samples(samples, store.samples, source).sort_index()
    if hint := format_platform_hint(samples.loc[matches.index]):
        qc_log.add("check", ["platform"], "flagged", hint.strip())
    qc_log.add("sample", samples.index.difference(matches.index), "dropped", "not in the matrix")
    unlisted = pd.Index(store.samples).difference(matches)
    qc_log.add("sample", unlisted, "dropped", "not in the sample table")
    return pd.Series(store.get_column_indices(matches), matches.index)


def _log_ingestion(store: Store, qc_log: QcLog) -> None:
    reason = "annotation or a total in the matrix file, not a sample or a feature"
    qc_log.add("feature", store.metadata.get("ignored_names", []), "dropped", reason)
    reason = "this value is a code in the matrix file, and was read as missing"
    qc_log.add("check", store.metadata.get("missing_codes", []), "flagged", reason)


def _count_missing_values(store: Store, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's count and each sample's fraction of missing values.

    The fraction is over the features that at least half of the samples have.
    """
    feature_counts = np.zeros(store.shape[0], np.int64)
    sample_counts = np.zeros(len(columns))
    max_missing_count = len(columns) / 2
    for rows in iter_blocks(*store.shape):
        is_missing = np.isnan(store.values[rows])
        if is_missing.any():
            is_missing = is_missing[:, columns]
            feature_counts[rows] = is_missing.sum(axis=1)
            sample_counts += is_missing[feature_counts[rows] <= max_missing_count].sum(axis=0)
    measured_count = int((feature_counts <= max_missing_count).sum())
    return feature_counts, sample_counts / max(measured_count, 1)


def pair_samples(
    store: Store,
    samples: pd.DataFrame,
    qc_log: QcLog,
    missing: MissingConfig,
    training_labels: pd.Series | None = None,
) -> tuple[pd.Series, list[str]]:
    """Return the store columns of the retained samples, by ID, and the retained features.

    A test cohort has no `training_labels`, so its labels cannot affect which samples remain.
    """
    _log_ingestion(store, qc_log)
    columns = _match_columns(store, samples, qc_log)
    if training_labels is not None:
        has_outcome = training_labels[columns.index].notna()
        qc_log.add("sample", columns.index[~has_outcome], "dropped", "no outcome")
        columns = columns[has_outcome]
    missing_counts, missing_fractions = _count_missing_values(store, columns.to_numpy())
    is_incomplete = missing_fractions > missing.per_sample
    if is_incomplete.any():
        reason = f"more than {missing.per_sample:.0%} of its values are missing"
        qc_log.add("sample", columns.index[is_incomplete], "dropped", reason)
        columns = columns[~is_incomplete]
        missing_counts, _ = _count_missing_values(store, columns.to_numpy())
    if columns.empty:
        reasons = format_examples(
            record.reason for record in qc_log.records if record.kind == "sample"
        )
        raise InputError(f"Every sample of {store.metadata['source']} was dropped: {reasons}.")

    features = np.array(store.features, object)
    is_retained = missing_counts <= missing.per_feature * len(columns)
    is_retained &= missing_counts < len(columns)
    reason = f"missing in over {missing.per_feature:.0%} of samples"
    qc_log.add("feature", features[~is_retained], "dropped", reason)
    imputed = features[is_retained & (missing_counts > 0)]
    qc_log.add("feature", imputed, "imputed", "missing values are set to its mean")
    return columns, list(features[is_retained])
