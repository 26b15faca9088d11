"""Read genes, gene sets, feature-to-gene tables and feature lists, with normalized IDs."""

from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from biomm.io.bioconductor import read_txdb
from biomm.io.builds import get_declared_build
from biomm.io.delimited import HEADER_SEARCH_ROWS, normalize_name
from biomm.io.download.catalogue import is_database
from biomm.io.feature_ids import (
    get_majority_id_type,
    normalize_id,
    normalize_ids,
    split_ids,
)
from biomm.io.gmt import check_not_transposed, parse_gmt
from biomm.io.positions import (
    CHROMOSOME_COLUMNS,
    FEATURE_COLUMNS,
    normalize_chromosomes,
    parse_positions,
)
from biomm.io.ragged import read_ragged_rows
from biomm.io.tables import find_column, get_column, read_table
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

# The accepted column names of each type of gene ID, with the preferred type first.
GENE_ID_COLUMNS = {
    "entrez": ("entrez", "entrez_id", "entrez_gene", "entrezgene_id", "ncbi_gene", "gene_id"),
    "symbol": ("symbol", "gene_symbol", "hgnc_symbol", "gene_name", "gene"),
    "ensembl": ("ensembl", "ensembl_gene", "ensembl_gene_id"),
}
# The headers of BioMart's and HGNC's exports, which rank after all of the above.
EXPORT_COLUMNS = {
    "entrez": ("NCBI gene (formerly Entrezgene) ID", "NCBI gene ID"),
    "symbol": ("external_gene_name", "Approved symbol", "MGI symbol"),
    "ensembl": (
        "Gene stable ID",
        "Gene stable ID version",
        "ensembl_gene_id_version",
        "ensembl_id",
    ),
}
GENE_COLUMNS = (
    *(name for names in GENE_ID_COLUMNS.values() for name in names),
    "member",
    "UCSC_RefGene_Name",
    *(name for names in EXPORT_COLUMNS.values() for name in names),
    "genes",
    "members",
)
CATEGORY_COLUMNS = (
    *("category", "set", "gene_set", "pathway", "go_id", "go", "term", "gs_name"),
    "GO term accession",
)
BOUND_COLUMNS = ("{}", "{}_position", "tx_{}", "Gene {} (bp)", "{}_hg19", "{}_hg38")
KIND_BY_ID_TYPE = {"integer": "entrez", "ensembl": "ensembl", "name": "symbol"}
AMBIGUOUS_GENE_COLUMNS = ("geneid", "gene")
TYPE_DETECTION_ROWS = 1000


def _find_gene_id_columns(table: pd.DataFrame) -> dict[str, str]:
    """Return the column of each type of gene ID. `gene` and `gene_id` are typed by content."""
    columns = {}
    for kind, names in GENE_ID_COLUMNS.items():
        specific_names = [
            name for name in names if normalize_name(name) not in AMBIGUOUS_GENE_COLUMNS
        ]
        if column := find_column(table.columns, *specific_names, *EXPORT_COLUMNS[kind]):
            columns[kind] = column
    for name, default_kind in zip(AMBIGUOUS_GENE_COLUMNS, ("entrez", "symbol"), strict=True):
        if column := find_column(table.columns, name):
            fields = table[column].dropna()[:TYPE_DETECTION_ROWS]
            id_type = get_majority_id_type(name for field in fields for name in split_ids(field))
            for kind in (KIND_BY_ID_TYPE.get(str(id_type), default_kind), default_kind):
                if columns.setdefault(kind, column) == column:
                    break
    return columns


def _align_ids(names: list[str], gene_count: int) -> list[str]:
    """Return an ID for each of `gene_count` genes, or none if the order cannot assign them."""
    if len(names) == 1:
        return names * gene_count
    return names if len(names) == gene_count else []


def _split_gene_rows(ids: pd.DataFrame) -> pd.DataFrame:
    """Give each gene of a row such as `1 /// 2, A /// B` a row, with the same index."""
    index = []
    records = []
    for row_index, *fields in ids.fillna("").itertuples():
        columns = list(map(split_ids, fields))
        gene_count = max(map(len, columns))
        for gene in zip_longest(*(_align_ids(names, gene_count) for names in columns)):
            index.append(row_index)
            records.append(gene)
    return pd.DataFrame(records, index, ids.columns, dtype="string")


def _read_gene_table(path: StrPath) -> pd.DataFrame:
    table = read_table(path, GENE_COLUMNS)
    id_columns = _find_gene_id_columns(table)
    if not id_columns:
        raise InputError(
            f"{path} has none of the columns {format_examples(GENE_ID_COLUMNS)}. "
            f"Its columns: {format_examples(table.columns, 25)}."
        )
    genes = _split_gene_rows(pd.DataFrame({kind: table[name] for kind, name in id_columns.items()}))
    chromosome_column = find_column(table.columns, *CHROMOSOME_COLUMNS)
    start_column = find_column(table.columns, *(name.format("start") for name in BOUND_COLUMNS))
    if chromosome_column and start_column:
        ends = get_column(table, path, *(name.format("end") for name in BOUND_COLUMNS))
        genes["chrom"] = table[chromosome_column]
        genes["start"] = parse_positions(table[start_column], path)
        genes["end"] = parse_positions(ends, path)
    genes = genes.reset_index(drop=True)
    genes.attrs["build"] = get_declared_build(table, start_column)
    return genes


def read_genes(path: StrPath) -> pd.DataFrame:
    """Return those of entrez, symbol, ensembl, chrom, start and end that the file has.

    A gene has one row for each of its loci.
    """
    genes = read_txdb(path) if is_database(path) else _read_gene_table(path)
    if "chrom" in genes:
        genes["chrom"] = normalize_chromosomes(genes["chrom"])
    genes.attrs["source"] = str(path)
    return genes


def _read_gene_pairs(path: StrPath, key_columns: tuple[str, ...]) -> pd.DataFrame:
    """Return (key, gene, name) rows. A field may list several genes, as `split_ids` reads them."""
    table = read_table(path, (*key_columns, *GENE_COLUMNS))
    key_column = find_column(table.columns, *key_columns)
    gene_column = find_column(table.columns, *GENE_COLUMNS)
    if len(table.columns) == 2:
        if not key_column and not gene_column:  # there is no header, so its row is data
            table.loc[len(table)] = list(table.columns)
        key_column = key_column or next(name for name in table if name != gene_column)
        gene_column = gene_column or next(name for name in table if name != key_column)
    keys = get_column(table, path, key_column or key_columns[0])
    genes = get_column(table, path, gene_column or "gene")
    name_column = find_column(table.columns.difference([keys.name]), "name", "description")
    pairs = pd.DataFrame({"key": keys, "gene": genes.map(split_ids, na_action="ignore")})
    pairs["name"] = table[name_column].fillna(keys) if name_column else keys
    return pairs.explode("gene").dropna().astype(str)


def _is_pair_table(rows: list[list[str]]) -> bool:
    """Return whether `rows` have one gene each, and not one set each."""
    if max(map(len, rows), default=0) <= 2:
        return True
    for row in rows[:HEADER_SEARCH_ROWS]:
        if find_column(row, *GENE_COLUMNS) and find_column(row, *CATEGORY_COLUMNS):
            return len(row) + 1 >= max(map(len, rows))  # R omits the row names' header
    return False


def read_gene_sets(path: StrPath) -> pd.DataFrame:
    """Return (category, name, member) rows from a GMT file or a table, whatever its extension."""
    rows = read_ragged_rows(path)
    suffixes = set(map(str.lower, Path(path).suffixes))
    if ".gmx" in suffixes:  # one set a column
        rows = list(map(list, zip_longest(*rows, fillvalue="")))
    if not _is_pair_table(rows):
        if not suffixes & {".gmt", ".gmx"}:
            check_not_transposed(rows, path)
        return parse_gmt(rows, path)
    pairs = _read_gene_pairs(path, CATEGORY_COLUMNS)
    return pairs.rename(columns={"key": "category", "gene": "member"})


def read_feature_genes(path: StrPath) -> pd.DataFrame:
    """Return (feature, gene) rows. Here commas separate genes too."""
    pairs = _read_gene_pairs(path, FEATURE_COLUMNS)
    links = pd.DataFrame({"feature": normalize_ids(pairs["key"]), "gene": pairs["gene"]})
    links = links.assign(gene=links["gene"].str.replace(",", ";").map(split_ids)).explode("gene")
    return links.dropna().astype(str)


def _is_row_numbering(values: pd.Series) -> bool:
    numbers = pd.to_numeric(values, errors="coerce").dropna().tolist()
    return 2 * len(numbers) >= len(values) and numbers in (
        list(range(len(numbers))),
        list(range(1, len(numbers) + 1)),
    )


def _select_list_column(table: pd.DataFrame) -> pd.Series:
    """Return the first column of accessions, or else the first that is not row numbers."""
    columns = [values.dropna() for _, values in table.items()]
    columns = [values for values in columns if 2 * len(values) >= len(table)] or columns
    for values in columns:
        id_type = get_majority_id_type(values[-TYPE_DETECTION_ROWS:].map(normalize_id))
        if id_type == "probe":
            return values
    return next((values for values in columns if not _is_row_numbering(values)), columns[0])


def read_feature_list(path: StrPath) -> set[str]:
    """Return the features in one column or one line. A header is included, and matches none."""
    rows = read_ragged_rows(path)
    if not rows:
        return set()
    columns = rows if len(rows) == 1 else zip_longest(*rows, fillvalue="")
    table = pd.DataFrame(dict(enumerate(columns)), dtype="string").replace("", pd.NA)
    return set(normalize_ids(_select_list_column(table)))


def read_feature_lists(paths: Iterable[StrPath]) -> set[str]:
    return set().union(*map(read_feature_list, paths))
