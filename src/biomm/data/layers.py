"""Keep several data types in one store. Features of additional layers have a prefix."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from biomm.data import MAIN_LAYER
from biomm.data.cohort import Cohort
from biomm.data.sample_ids import match_samples
from biomm.io.store import NamedRows, Store, iter_blocks, write_store
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath


def get_prefix(layer: str) -> str:
    return "" if layer == MAIN_LAYER else f"{layer}::"


def list_features(layers: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the prefixed names of the features of `layers`, in the study's row order."""
    return [get_prefix(layer) + name for layer, names in layers.items() for name in names]


def list_layer_features(cohort: Cohort, layer: str) -> list[str]:
    """Return the cohort's features in `layer`, without the prefix."""
    if prefix := get_prefix(layer):
        return [name.removeprefix(prefix) for name in cohort.features if name.startswith(prefix)]
    other_prefixes = tuple(map(get_prefix, cohort.store.metadata.get("layers", [])))
    return [name for name in cohort.features if not name.startswith(other_prefixes)]


def merge_layers(
    directory: StrPath, stores: Mapping[str, Store], samples: pd.DataFrame | Sequence[str]
) -> Store:
    """Write one store with those of `samples`, a sample table or its IDs, that every layer has."""
    if not isinstance(samples, pd.DataFrame):
        samples = pd.DataFrame(index=samples)
        samples.attrs["source"] = "the sample table"
    ids = list(samples.index)
    matches = {
        layer: match_samples(samples, store.samples, store.metadata["source"])
        for layer, store in stores.items()
    }
    source = " with ".join(store.metadata["source"] for store in stores.values())
    shared_ids = [name for name in ids if all(name in match.index for match in matches.values())]
    if not shared_ids:
        examples = "; ".join(format_examples(store.samples, 3) for store in stores.values())
        raise InputError(f"No sample of the table is in every layer of {source}: {examples}.")

    def iter_named_rows() -> Iterator[NamedRows]:
        for layer, store in stores.items():
            columns = store.get_column_indices(matches[layer][shared_ids])
            for rows in iter_blocks(*store.shape):
                names = [get_prefix(layer) + name for name in store.features[rows]]
                yield names, store.read(rows).take(columns, axis=1)

    other_layers = sorted(stores.keys() - {MAIN_LAYER})
    metadata = {
        key: [item for store in stores.values() for item in store.metadata.get(key, [])]
        for key in ("ignored_names", "missing_codes")
    }
    return write_store(
        directory, shared_ids, iter_named_rows(), source=source, layers=other_layers, **metadata
    )
