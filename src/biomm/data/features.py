"""Select the features that a study uses: those that all of its cohorts have."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from biomm.data.cohort import Cohort
from biomm.data.layers import list_layer_features
from biomm.data.overlap import build_overlap_error, check_feature_list, check_overlap
from biomm.io.frames import read_frame
from biomm.io.genes import read_feature_list
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
from biomm.utils.qc_log import QcLog

NON_AUTOSOMES = ("X", "Y", "XY", "MT")
MIN_MANIFEST_ROWS = 20_000
MIN_MANIFEST_COVERAGE = 2 / 3  # the 450K manifest has 52% of EPIC v1's probes


def _intersect_cohorts(cohorts: Sequence[Cohort], layer: str, qc_log: QcLog) -> pd.Index:
    shared = pd.Index(list_layer_features(cohorts[0], layer))
    for index, cohort in enumerate(cohorts[1:], start=1):
        features = pd.Index(list_layer_features(cohort, layer))
        intersection = shared.intersection(features)
        if intersection.empty:
            previous_sources = " and ".join(previous.source for previous in cohorts[:index])
            raise InputError(
                f"{previous_sources} and {cohort.source} have no shared features. The first has "
                f"{format_examples(shared, 3)}, and the last has {format_examples(features, 3)}."
            )
        previous_names = " or ".join(previous.name for previous in cohorts[:index])
        qc_log.add("feature", shared.difference(intersection), "dropped", f"not in {cohort.name}")
        qc_log.add(
            "feature", features.difference(intersection), "dropped", f"not in {previous_names}"
        )
        shared = intersection
    return shared


def read_checked_lists(
    paths: Sequence[StrPath],
    cohorts: Sequence[Cohort],
    link_paths: Mapping[str, StrPath],
    qc_log: QcLog,
) -> set[str]:
    """Return the features of the lists in `paths`, each of which must fit the layers' IDs.

    `link_paths` has the file of `Annotation.links` for each layer that the lists apply to.
    """
    listed: set[str] = set()
    if not paths:
        return listed
    features = {
        name
        for cohort in cohorts
        for layer in link_paths
        for name in list_layer_features(cohort, layer)
    }
    annotated = {name for path in link_paths.values() for name in read_frame(path)["feature"]}
    for path in paths:
        ids = read_feature_list(path)
        check_feature_list(ids, features, annotated, str(path), qc_log)
        listed |= ids
    return listed


def read_exclusion_lists(
    paths: Mapping[str, Sequence[StrPath]],
    cohorts: Sequence[Cohort],
    link_paths: Sequence[StrPath],
    qc_log: QcLog,
) -> dict[str, set[str]]:
    """Return each layer's excluded features. `link_paths` is in the order of `paths`."""
    return {
        layer: read_checked_lists(paths[layer], cohorts, {layer: link_path}, qc_log)
        for layer, link_path in zip(paths, link_paths, strict=True)
    }


def _check_located(features: pd.Index, positions: pd.DataFrame) -> None:
    """Reject positions with other IDs, and the manifest of another array."""
    source = positions.attrs["source"]
    remedy = "Set annotation.positions to the manifest of the matrix's array."
    check_overlap(positions.index, features, source, "shared features", remedy)
    coverage = features.isin(positions.index).mean()
    if len(positions) >= MIN_MANIFEST_ROWS and coverage < MIN_MANIFEST_COVERAGE:
        raise build_overlap_error(positions.index, features, source, "shared features", remedy)


def _drop_excluded(features: pd.Index, excluded: Collection[str], qc_log: QcLog) -> pd.Index:
    is_excluded = features.isin(excluded)
    if is_excluded.all():
        raise InputError(
            f"annotation.exclude lists every shared feature: {format_examples(features, 3)}."
        )
    qc_log.add("feature", features[is_excluded], "dropped", "on an exclusion list")
    return features[~is_excluded]


def _select_autosomal(features: pd.Index, positions: pd.DataFrame, qc_log: QcLog) -> pd.Index:
    chromosomes = positions["chrom"].reindex(features)
    is_unmapped = chromosomes.isna()
    is_non_autosomal = chromosomes.isin(NON_AUTOSOMES)
    is_dropped = is_unmapped | is_non_autosomal
    if is_dropped.all():
        raise InputError(
            f"No shared feature has an autosomal position in {positions.attrs['source']}. It has "
            f"{format_examples(positions.index, 3)}, and the cohorts have "
            f"{format_examples(features, 3)}."
        )
    _check_located(features, positions)
    qc_log.add("feature", features[is_unmapped], "dropped", "no position")
    qc_log.add("feature", features[is_non_autosomal], "dropped", "not on an autosome")
    return features[~is_dropped]


def intersect_features(
    cohorts: Sequence[Cohort],
    positions: Mapping[str, pd.DataFrame],
    excluded: Mapping[str, Collection[str]],
    qc_log: QcLog,
) -> dict[str, list[str]]:
    """Return each layer's shared features, sorted; only autosomal ones if it has positions."""
    layers = {}
    for layer, layer_positions in positions.items():
        features = _intersect_cohorts(cohorts, layer, qc_log)
        features = _drop_excluded(features, excluded[layer], qc_log)
        if len(layer_positions):
            features = _select_autosomal(features, layer_positions, qc_log)
        layers[layer] = sorted(features)
    return layers
