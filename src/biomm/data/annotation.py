"""Read a layer's annotation files, and link features and gene sets to common gene IDs."""

from typing import NamedTuple

import pandas as pd

from biomm.data.config import AnnotationConfig
from biomm.io.bioconductor import read_go, read_go_names
from biomm.io.download.catalogue import is_database
from biomm.io.genes import GENE_ID_COLUMNS, read_feature_genes, read_gene_sets, read_genes
from biomm.io.positions import NO_POSITIONS, read_positions
from biomm.utils.errors import InputError
from biomm.utils.files import StrPath
from biomm.utils.qc_log import QcLog
lazy from biomm.data.probes import check_same_build, map_sites_to_genes


class AnnotationFiles(NamedTuple):
    """The local paths of the `AnnotationConfig` keys of the same names."""

    gene_sets: StrPath
    names: StrPath | None = None
    genes: StrPath | None = None
    positions: StrPath | None = None
    feature_genes: StrPath | None = None


class Annotation(NamedTuple):
    """Each gene has one ID in all three tables: its Entrez ID, if the gene table has it."""

    members: pd.DataFrame  # category, name, gene
    links: pd.DataFrame  # feature, gene; attrs has the config `key` that they come from, if any
    symbols: pd.DataFrame  # symbol, indexed by gene


def replace_names(names: pd.Series, replacements: pd.Series) -> pd.Series:
    """Replace those of `names` that are in the index of `replacements`."""
    return names.map(replacements).astype("string").fillna(names).astype(str)


def _list_id_columns(genes: pd.DataFrame) -> list[str]:
    return [column for column in GENE_ID_COLUMNS if column in genes]


def _translate_gene_ids(names: pd.Series, genes: pd.DataFrame) -> pd.Series:
    lookups = [genes["gene"].set_axis(genes[column]) for column in _list_id_columns(genes)]
    aliases = pd.concat(lookups or [genes["gene"]])
    aliases = aliases[aliases.index.notna() & ~aliases.index.duplicated()]
    return replace_names(names, aliases)


def _merge_symbols(genes: pd.DataFrame, symbols: pd.DataFrame) -> pd.DataFrame:
    """Add the Entrez IDs or symbols that `genes` lacks."""
    key = next((column for column in ("entrez", "symbol") if column in genes), None)
    if key is None:
        return pd.concat([genes, symbols])
    if set(symbols) <= set(genes):
        return genes
    return genes.merge(symbols, how="outer", on=key)


def _drop_multi_locus_genes(genes: pd.DataFrame, qc_log: QcLog) -> pd.DataFrame:
    """Remove the coordinates of each gene that has several rows of them."""
    is_dropped = genes["chrom"].notna() & genes["gene"].duplicated(keep=False)
    dropped = genes[is_dropped].drop_duplicates("gene")
    names = dropped.reindex(columns=["symbol"])["symbol"].astype("string").fillna(dropped["gene"])
    reason = "on several sequences or strands, such as haplotype contigs (R's rule)"
    qc_log.add("gene", names, "dropped", reason, code="multi_locus_gene")
    return genes.assign(chrom=genes["chrom"].mask(is_dropped))


def _read_sets_and_genes(
    files: AnnotationFiles, config: AnnotationConfig, qc_log: QcLog
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the gene sets, and the gene table with each gene's preferred ID in `gene`."""
    genes = read_genes(files.genes) if files.genes else pd.DataFrame()
    metadata = genes.attrs
    if is_database(files.gene_sets):
        if files.names is None:
            raise InputError(
                f"annotation.names is required to name the terms of {files.gene_sets}."
            )
        gene_sets, symbols = read_go(files.gene_sets, config.branches, config.propagated)
        ids = gene_sets["category"]
        gene_sets["name"] = ids.map(read_go_names(files.names)).fillna(ids)
        genes = _merge_symbols(genes, symbols)
    else:
        gene_sets = read_gene_sets(files.gene_sets)
    id_columns = _list_id_columns(genes)
    genes["gene"] = (
        genes[id_columns].bfill(axis=1).iloc[:, 0] if id_columns else pd.Series(dtype=str)
    )
    genes = genes.dropna(subset="gene")
    if id_columns:  # an alias must lead to the preferred ID, if any of its rows has one
        genes = genes.sort_values(id_columns[0], key=pd.isna, kind="stable")
    if config.drop_multi_locus_genes and is_database(files.genes):
        genes = _drop_multi_locus_genes(genes, qc_log)
    genes.attrs = metadata
    return gene_sets, genes


def read_annotation(
    files: AnnotationFiles, config: AnnotationConfig, qc_log: QcLog | None = None
) -> tuple[Annotation, pd.DataFrame]:
    """Return the annotation and the sites' positions. This needs no matrix, so it fails early."""
    qc_log = qc_log or QcLog()
    positions = read_positions(files.positions) if files.positions else NO_POSITIONS
    gene_sets, genes = _read_sets_and_genes(files, config, qc_log)
    gene_sets["gene"] = _translate_gene_ids(gene_sets["member"], genes)
    members = gene_sets[["category", "name", "gene"]].drop_duplicates(["category", "gene"])
    members.attrs = {"source": str(files.gene_sets)}
    if files.feature_genes:
        links = read_feature_genes(files.feature_genes)
        links["gene"] = _translate_gene_ids(links["gene"], genes)
    elif len(positions):
        check_same_build(positions, genes, qc_log, declared_only=not config.check_build)
        links = map_sites_to_genes(positions, genes, config.flank)
    else:  # the features are genes, under any type of ID
        ids = [genes[column] for column in _list_id_columns(genes)]
        names = pd.concat([*ids, gene_sets["gene"]]).dropna().drop_duplicates().astype(str)
        links = pd.DataFrame({"feature": names, "gene": _translate_gene_ids(names, genes)})
    links = links.drop_duplicates()
    key = next((key for key in ("feature_genes", "positions") if getattr(files, key)), None)
    links.attrs = {"key": key, "source": key and str(getattr(files, key))}
    symbols = genes.drop_duplicates("gene").set_index("gene").reindex(columns=["symbol"])
    return Annotation(members, links, symbols.dropna().astype(str)), positions
