"""Map a study's features to the gene sets that are within the size limits."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from biomm.data.annotation import Annotation, replace_names
from biomm.data.categories import Categories
from biomm.data.config import AnnotationConfig
from biomm.data.layers import get_prefix, list_features
from biomm.data.overlap import check_overlap
from biomm.io.feature_ids import normalize_ids, split_ids
from biomm.utils.errors import InputError, format_examples


class CategoryMapping(NamedTuple):
    categories: Categories  # sorted by ID
    names: pd.DataFrame  # category, name, n_genes, n_features; in the same order
    pairs: pd.DataFrame  # category, name, gene, feature, symbol
    gene_codes: np.ndarray  # of each feature's first gene; -1 for a feature in no category
    features: pd.DataFrame  # feature, genes; along the study's rows


def _build_unmapped_error(
    members: pd.DataFrame, features: Sequence[str], links: pd.DataFrame
) -> InputError:
    return InputError(
        f"No category is mapped: no feature belongs to a gene in {members.attrs['source']}. "
        f"Features look like {format_examples(features, 3)}, and the sets' genes like "
        f"{format_examples(members['gene'], 3)}; {links['feature'].nunique():,} of "
        f"{len(features):,} features have a gene. "
        "For sites, set annotation.positions and annotation.genes. "
        "For genes under other IDs, set annotation.genes or annotation.feature_genes."
    )


def _link_features(features: Sequence[str], links: pd.DataFrame) -> pd.DataFrame:
    """Return (feature, key, gene) rows. A feature such as `A /// B` has a key for each part."""
    names = pd.Series(features, dtype=str)
    keys = pd.DataFrame({"feature": names, "key": normalize_ids(names).astype(object)})
    is_unlinked = ~keys["key"].isin(links["feature"])
    keys["key"] = keys["key"].mask(is_unlinked, names[is_unlinked].map(split_ids))
    keys = keys.explode("key").dropna().astype(str)
    return keys.merge(links.rename(columns={"feature": "key"}), how="left")


def _check_set_overlap(annotation: Annotation, linked: pd.DataFrame) -> None:
    """Require that more than a few of the sets' genes are among those that can be linked."""
    members = annotation.members
    genes = annotation.links["gene"]
    if annotation.links.attrs["key"] is None:
        genes = linked["gene"].fillna(linked["key"])
    remedy = "Use one type of gene ID, or set annotation.genes to a table that has both types."
    check_overlap(members["gene"], genes, members.attrs["source"], "features' genes", remedy)


def map_features(
    annotation: Annotation, features: Sequence[str], config: AnnotationConfig
) -> pd.DataFrame:
    """Return (category, name, gene, feature, symbol) rows. `symbol` defaults to the gene's ID."""
    linked = _link_features(features, annotation.links)
    links = linked[["feature", "gene"]].dropna().drop_duplicates()
    if annotation.links.attrs["key"] == "feature_genes":
        remedy = "Set annotation.feature_genes to a table with the matrix's IDs."
        source = annotation.links.attrs["source"]
        check_overlap(annotation.links["feature"], linked["key"], source, "features", remedy)
    members = annotation.members[annotation.members["gene"].isin(links["gene"])]
    if members.empty:
        raise _build_unmapped_error(annotation.members, features, links)
    _check_set_overlap(annotation, linked)
    gene_counts = members.groupby("category")["gene"].transform("size")
    pairs = members[gene_counts.between(config.min_genes, config.max_genes)].merge(links)
    feature_counts = pairs.groupby("category")["feature"].transform("nunique")
    pairs = pairs[feature_counts >= config.min_features]
    if pairs.empty:
        raise InputError(
            f"No category is mapped: no set in {annotation.members.attrs['source']} has "
            f"{config.min_genes} to {config.max_genes} measured genes and at least "
            f"{config.min_features} features. Their sizes range from {gene_counts.min()} to "
            f"{gene_counts.max()} genes ({format_examples(members['category'], 3)}). "
            "See annotation.min_genes, max_genes and min_features."
        )
    return pairs.assign(symbol=replace_names(pairs["gene"], annotation.symbols["symbol"]))


def list_feature_genes(annotation: Annotation, features: Sequence[str]) -> pd.Series:
    """Return each feature's gene symbols, joined by commas, whether or not they are in a set."""
    linked = _link_features(features, annotation.links).dropna(subset="gene")
    symbols = replace_names(linked["gene"], annotation.symbols["symbol"])
    pairs = linked.assign(symbol=symbols)[["feature", "symbol"]].astype(str).drop_duplicates()
    # Arrow joins all groups in one call; pandas calls Python for each.
    table = pa.Table.from_pandas(pairs.sort_values("symbol"), preserve_index=False)
    lists = table.group_by("feature", use_threads=False).aggregate([("symbol", "list")])
    joined = pc.binary_join(lists["symbol_list"].cast(pa.list_(pa.string())), ", ")
    return joined.to_pandas().set_axis(lists["feature"].to_pandas()).reindex(features)


def _encode_genes(pairs: pd.DataFrame, features: Sequence[str]) -> np.ndarray:
    links = pairs[["feature", "gene"]].drop_duplicates()
    first_genes = links.sort_values("gene").drop_duplicates("feature").set_index("feature")["gene"]
    return pd.factorize(first_genes.reindex(features))[0]


def build_category_mapping(
    annotations: Mapping[str, Annotation],
    layers: Mapping[str, Sequence[str]],
    configs: Mapping[str, AnnotationConfig],
) -> CategoryMapping:
    """Map the features of all `layers`. The names from an additional layer carry its prefix."""
    tables = []
    for layer, layer_features in layers.items():
        table = map_features(annotations[layer], layer_features, configs[layer])
        if prefix := get_prefix(layer):
            for column in ("category", "name", "gene", "feature"):
                table[column] = prefix + table[column]
        tables.append(table)
    pairs = pd.concat(tables, ignore_index=True)

    features = list_features(layers)
    rows = pd.Index(features).get_indexer(pairs["feature"])
    by_category = pairs.groupby("category", sort=True)
    names = by_category.agg(name=("name", "first"), n_genes=("gene", "nunique")).reset_index()
    pair_indices = by_category.indices
    categories = Categories.from_mapping(
        {category: rows[pair_indices[category]] for category in names["category"]}
    )
    names["n_features"] = categories.sizes
    genes = pd.concat([list_feature_genes(annotations[layer], layers[layer]) for layer in layers])
    feature_table = pd.DataFrame({"feature": features, "genes": genes.array})
    return CategoryMapping(categories, names, pairs, _encode_genes(pairs, features), feature_table)
