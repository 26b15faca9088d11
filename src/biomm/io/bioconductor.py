"""Read the SQLite databases inside Bioconductor's annotation packages."""

import shutil
import sqlite3
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, open_binary

GENE_RANGES_QUERY = """
    SELECT CAST(gene_id AS TEXT) AS entrez, tx_chrom AS chrom,
           MIN(tx_start) AS start, MAX(tx_end) AS end
    FROM gene JOIN transcript USING (_tx_id) GROUP BY gene_id, tx_chrom, tx_strand
"""
BUILD_QUERY = "SELECT value FROM metadata WHERE name = 'Genome'"
MEMBERS_QUERY = (
    "SELECT DISTINCT go_id AS category, gene_id AS member FROM {} JOIN genes USING (_id)"
)
SYMBOLS_QUERY = "SELECT gene_id AS entrez, symbol FROM genes JOIN gene_info USING (_id)"
TERMS_QUERY = "SELECT go_id, term FROM go_term"


def _extract_database(path: StrPath, output_path: Path) -> Path:
    with open_binary(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.name.endswith(".sqlite") and (content := archive.extractfile(member)):
                with output_path.open("wb") as output:
                    shutil.copyfileobj(content, output)
                return output_path
    raise InputError(f"{path} contains no .sqlite file.")


@contextmanager
def _open_database(path: StrPath, description: str) -> Iterator[sqlite3.Connection]:
    try:
        with TemporaryDirectory() as directory:
            database_path = Path(path)
            if not str(path).endswith(".sqlite"):
                database_path = _extract_database(path, Path(directory, "db"))
            uri = f"{database_path.resolve().as_uri()}?mode=ro&immutable=1"
            with closing(sqlite3.connect(uri, uri=True)) as connection:
                yield connection
    except (pd.errors.DatabaseError, sqlite3.Error, tarfile.TarError) as error:
        raise InputError(f"{path} is not {description}: {error.__cause__ or error}.") from error


def read_txdb(path: StrPath) -> pd.DataFrame:
    """Return the range of each gene on each sequence and strand where it has transcripts."""
    with _open_database(path, "a TxDb database") as connection:
        genes = pd.read_sql_query(GENE_RANGES_QUERY, connection)
        builds = pd.read_sql_query(BUILD_QUERY, connection)["value"]
    genes.attrs["build"] = next(iter(builds), None)
    return genes


def read_go(
    path: StrPath, branches: Sequence[str], propagated: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the (category, member) rows and the (entrez, symbol) rows of org.Hs.eg.db."""
    suffix = "_all" if propagated else ""
    query = " UNION ".join(
        MEMBERS_QUERY.format(f"go_{branch.lower()}{suffix}") for branch in branches
    )
    with _open_database(path, "an org.*.eg.db database") as connection:
        members = pd.read_sql_query(query, connection)
        symbols = pd.read_sql_query(SYMBOLS_QUERY, connection)
    return members.astype(str), symbols.astype(str)


def read_go_names(path: StrPath) -> pd.Series:
    """Return the name of each term of GO.db, indexed by its ID."""
    with _open_database(path, "the GO.db database") as connection:
        return pd.read_sql_query(TERMS_QUERY, connection).set_index("go_id")["term"]
