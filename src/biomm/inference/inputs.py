"""Convert files, or data frames, to the store and the sample table that scoring reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from biomm.data import MAIN_LAYER
from biomm.data.config import CohortConfig
from biomm.data.covariates.names import ESTIMATED_COVARIATES
from biomm.data.harmonization import TrainingScale, harmonize_store
from biomm.data.layers import get_prefix, merge_layers
from biomm.data.samples import read_sample_table
from biomm.data.scales import has_counts, select_evenly
from biomm.inference.bundle import ModelBundle
from biomm.inference.outputs import check_times
from biomm.inference.scoring import score_store
from biomm.io.feature_ids import normalize_id
from biomm.io.matrices.ingest import ingest_matrix
from biomm.io.store import Store, write_store
from biomm.io.tables import check_unique, find_column, get_column, mask_missing_values
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
from biomm.utils.qc_log import QcLog


def list_measured_covariates(bundle: ModelBundle) -> list[str]:
    covariates = bundle.metadata.adjustment.covariates
    return [name for name in covariates if name not in ESTIMATED_COVARIATES]


def _split_by_layer(bundle: ModelBundle, names: Sequence[str]) -> dict[str, pd.Series]:
    """Return each layer's `names` without its prefix, indexed by their indices in `names`."""
    remaining = pd.Series(names, dtype=str)
    layers = {}
    for layer in sorted(bundle.metadata.layers, key=get_prefix, reverse=True):
        is_in_layer = remaining.str.startswith(get_prefix(layer))
        layers[layer] = remaining[is_in_layer].str.removeprefix(get_prefix(layer))
        remaining = remaining[~is_in_layer]
    return layers


def _score_layers(
    bundle: ModelBundle,
    stores: Mapping[str, Store],
    samples: pd.DataFrame,
    directory: str,
    adjust: str,
    qc_log: QcLog,
    times: Sequence[float],
) -> pd.DataFrame:
    """Harmonize each layer's store with the model's training cohort, then score them."""
    adjustment = bundle.adjustment
    moments = pd.DataFrame({"mean": adjustment.means, "std": adjustment.standard_deviations})
    features = _split_by_layer(bundle, bundle.features)
    harmonized = {}
    for layer, store in stores.items():
        layer_moments = moments.iloc[features[layer].index].set_axis(features[layer])
        training = TrainingScale(layer_moments, is_saved_model=True)
        output_directory = Path(directory, f"harmonized {layer}")
        harmonized[layer] = harmonize_store(store, output_directory, qc_log, training)
    if harmonized.keys() == {MAIN_LAYER}:
        store = harmonized[MAIN_LAYER]
    else:
        store = merge_layers(Path(directory, "all layers"), harmonized, samples)
    return score_store(bundle, store, samples, adjust, qc_log, times)


def score_files(
    bundle: ModelBundle,
    matrix_paths: Mapping[str, StrPath],
    sample_table_path: StrPath | None,
    adjust: str,
    qc_log: QcLog,
    sample_column: str | None = None,
    times: Sequence[float] = (),
) -> pd.DataFrame:
    """Score `matrix_paths`, which has a file for each layer."""
    check_times(bundle, times)
    covariates = list_measured_covariates(bundle)
    if covariates and sample_table_path is None:
        raise InputError(
            f"The model adjusts for {format_examples(covariates, 20)}. "
            "Pass a sample table that has these columns with --samples."
        )
    if set(matrix_paths) != set(bundle.metadata.layers):
        raise InputError(
            f"The model needs the layers {format_examples(bundle.metadata.layers)}, "
            f"got {format_examples(matrix_paths)}."
        )
    samples = None
    if sample_table_path is not None:
        config = CohortConfig(sample_column=sample_column, matrix=str(matrix_paths[MAIN_LAYER]))
        samples = read_sample_table(sample_table_path, config, covariates)
    sample_ids = [] if samples is None else list(samples.index)
    features = _split_by_layer(bundle, bundle.features)
    with TemporaryDirectory() as directory:
        stores = {
            layer: ingest_matrix(
                path, Path(directory, layer), sample_ids, features=features[layer].tolist()
            )
            for layer, path in matrix_paths.items()
        }
        if samples is None:
            samples = pd.DataFrame(index=stores[MAIN_LAYER].samples)
            samples.attrs["source"] = stores[MAIN_LAYER].metadata["source"]
        return _score_layers(bundle, stores, samples, directory, adjust, qc_log, times)


def _normalize_labels(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return `frame` with unique strings as its index and columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{source} must be a DataFrame, got {type(frame).__name__}.")
    frame = frame.rename(index=str, columns=str)
    check_unique(frame.index, "sample ID", source)
    check_unique(frame.columns, "column", source)
    return frame


def _build_sample_table(bundle: ModelBundle, table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return the columns of `table` that scoring reads, as the text that a file would hold."""
    columns = {name: get_column(table, source, name) for name in list_measured_covariates(bundle)}
    samples = mask_missing_values(pd.DataFrame(columns, table.index))
    samples.attrs["source"] = source
    return samples


def _match_features(bundle: ModelBundle, columns: pd.Index) -> np.ndarray:
    """Return whether each of `columns` is a feature of the model, under any spelling."""
    features = _split_by_layer(bundle, bundle.features)
    is_feature = np.zeros(len(columns), bool)
    for layer, names in _split_by_layer(bundle, list(columns)).items():
        is_feature[names.index] = names.map(normalize_id).isin(features[layer].map(normalize_id))
    return is_feature


def _write_layer_store(directory: Path, frame: pd.DataFrame, is_feature: np.ndarray) -> Store:
    """Store the features of `frame`; with counts, all numeric columns, for the library sizes."""
    try:
        values = frame.loc[:, is_feature].to_numpy(np.float32, na_value=np.nan).T
    except (TypeError, ValueError) as error:
        raise InputError(f"The features of X must be numeric: {error}") from error
    names = list(frame.columns[is_feature])
    parts = [(names, values)]
    rows = list(select_evenly(range(len(names))))
    if has_counts(pd.DataFrame(values, names).iloc[rows]):
        others = frame.loc[:, ~is_feature].select_dtypes("number")
        parts.append((list(others), others.to_numpy(np.float32, na_value=np.nan).T))
    finite_parts = [(names, np.where(np.isinf(part), np.nan, part)) for names, part in parts]
    return write_store(directory, list(frame.index), finite_parts, source="X")


def score_frame(
    bundle: ModelBundle,
    frame: pd.DataFrame,
    covariates: pd.DataFrame | None,
    adjust: str,
    qc_log: QcLog,
    times: Sequence[float] = (),
) -> pd.DataFrame:
    """Score every row of `frame`, in its order. Without `covariates`, they are its columns."""
    check_times(bundle, times)
    frame = _normalize_labels(frame, "X")
    is_feature = _match_features(bundle, frame.columns)
    if not len(frame) or not is_feature.any():
        raise InputError(
            f"X must have samples in rows, and the model's features "
            f"({format_examples(bundle.features, 3)}) in columns. It has {len(frame):,} rows, and "
            f"the columns {format_examples(frame.columns, 3)}."
        )
    for reference in bundle.references.values():
        is_feature |= frame.columns.map(normalize_id).isin(reference.index)
    if covariates is None:
        samples = _build_sample_table(bundle, frame.loc[:, ~is_feature], "X")
    else:
        covariates = _normalize_labels(covariates, "covariates")
        if len(absent := frame.index.difference(covariates.index)):
            raise InputError(f"covariates lacks the samples {format_examples(absent)} of X.")
        samples = _build_sample_table(bundle, covariates.loc[frame.index], "covariates")
    table_names = [*list_measured_covariates(bundle), *bundle.metadata.outcome.columns]
    other_columns = frame.columns[~is_feature]
    is_data = ~frame.columns.isin([find_column(other_columns, name) for name in table_names])
    with TemporaryDirectory() as directory:
        stores = {}
        for layer, names in _split_by_layer(bundle, list(frame.columns)).items():
            names = names[is_data[names.index]]
            if is_feature[names.index].any():
                layer_frame = frame.iloc[:, names.index].set_axis(names, axis=1)
                stores[layer] = _write_layer_store(
                    Path(directory, layer), layer_frame, is_feature[names.index]
                )
        table = _score_layers(bundle, stores, samples, directory, adjust, qc_log, times)
    return table.set_index("sample").loc[frame.index]
