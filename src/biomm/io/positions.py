"""Read genomic positions from an Illumina manifest, a SOFT platform file or a table."""

import io
import re
from itertools import islice, takewhile

import pandas as pd
lazy import GEOparse

from biomm.io.builds import BUILD_COLUMNS, get_declared_build
from biomm.io.delimited import HEADER_SEARCH_ROWS, detect_delimiter, normalize_name, split_line
from biomm.io.encoding import open_text
from biomm.io.feature_ids import normalize_ids
from biomm.io.geo import iter_soft_entries
from biomm.io.tables import (
    check_unique,
    find_column,
    get_column,
    is_workbook,
    mask_missing_values,
    parse_numbers,
    read_table,
)
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

FEATURE_COLUMNS = (
    *("feature", "probe", "IlmnID", "probe_id", "cpg", "ID", "Name"),
    *("TargetID", "ID_REF", "Probe Set ID"),
)
CHROMOSOME_COLUMNS = (
    *("chrom", "chr", "chromosome", "seqnames", "CpG_chrm"),
    *("chromosome_name", "Chromosome/scaffold name"),
)
POSITION_COLUMNS = ("pos", "position", "MAPINFO", "pos_hg19", "pos_hg38", "start", "CpG_beg")
ZERO_BASED_COLUMN = "cpgbeg"  # in the manifests of the Zhou lab
MANIFEST_HEADER = re.compile(r'"?(IlmnID|CpG_chrm)"?[,;\t]')
CONTROLS_MARKER = re.compile(r'"?\[Controls\]')
NO_POSITIONS = pd.DataFrame({"chrom": pd.Series(dtype=str), "pos": pd.Series(dtype=int)})


def _read_manifest(path: StrPath, header_index: int, delimiter: str) -> pd.DataFrame:
    """Stream the few columns that are used: a manifest has up to a million rows of 50."""
    names = (*FEATURE_COLUMNS, *CHROMOSOME_COLUMNS, *POSITION_COLUMNS, *BUILD_COLUMNS)
    used_columns = set(map(normalize_name, names))
    with open_text(path) as stream:
        lines = islice(stream, header_index, None)
        # Each line is parsed alone, so that an unclosed quote cannot absorb the following ones.
        rows = (
            split_line(line, delimiter)
            for line in takewhile(lambda line: not CONTROLS_MARKER.match(line), lines)
        )
        header = next(rows)
        indices = [
            index for index, name in enumerate(header) if normalize_name(name) in used_columns
        ]
        values = [[row[index] if index < len(row) else "" for index in indices] for row in rows]
    return pd.DataFrame(values, columns=[header[index].strip() for index in indices])


def _read_platform(path: StrPath) -> pd.DataFrame:
    GEOparse.logger.set_verbosity("ERROR")
    with open_text(path) as stream:
        entry = next(("".join(lines) for _, lines in iter_soft_entries(stream, "PLATFORM")), "")
    table = GEOparse.parse_GPL(io.StringIO(entry)).table if entry else pd.DataFrame()
    if table.empty:
        raise InputError(f"{path} is a SOFT file without a platform table.")
    return table[[name for name in table if name in ("ID", "CHR", "MAPINFO", "Genome_Build")]]


def _read_position_table(path: StrPath) -> pd.DataFrame:
    if not is_workbook(path):
        with open_text(path) as stream:
            head = list(islice(stream, HEADER_SEARCH_ROWS))
        for index, line in enumerate(head):
            if MANIFEST_HEADER.match(line):
                return mask_missing_values(_read_manifest(path, index, detect_delimiter([line])))
        if "".join(head).lstrip().startswith("^"):
            return mask_missing_values(_read_platform(path))
    return read_table(path, CHROMOSOME_COLUMNS)


def normalize_chromosomes(names: pd.Series) -> pd.Series:
    """Return one spelling for chr1, 1 and 1.0, and for X and PLINK's 23."""
    stripped = names.str.upper().str.removeprefix("CHR").str.removesuffix(".0")
    return stripped.replace({"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT"})


def parse_positions(values: pd.Series, path: StrPath) -> pd.Series:
    """Parse integers, which may have thousands separators."""
    numbers = parse_numbers(values.str.replace(r"[, ](?=\d{3}(\D|$))", "", regex=True))
    is_invalid = values.notna() & ~(numbers % 1 == 0)
    if is_invalid.any():
        raise InputError(
            f"{path}: column {values.name!r} has the non-integer positions "
            f"{format_examples(values[is_invalid])}."
        )
    return numbers


def read_positions(path: StrPath) -> pd.DataFrame:
    """Return chrom and the 1-based pos, indexed by normalized ID, of the features that have them.

    Of a site's replicate probes, the first one with a position counts.
    """
    table = _read_position_table(path)
    position_values = get_column(table, path, *POSITION_COLUMNS)
    coordinates = parse_positions(position_values, path)
    if normalize_name(position_values.name) == ZERO_BASED_COLUMN:
        coordinates += 1
    positions = pd.DataFrame(
        {
            "feature": table[find_column(table.columns, *FEATURE_COLUMNS) or table.columns[0]],
            "chrom": normalize_chromosomes(get_column(table, path, *CHROMOSOME_COLUMNS)),
            "pos": coordinates,
        }
    ).dropna()
    is_placed = ~positions["chrom"].isin(["0", "*"]) & (positions["pos"] > 0)
    positions = positions[is_placed].drop_duplicates()
    if positions.empty:
        raise InputError(f"{path} has no feature with a position.")
    check_unique(positions["feature"], "feature", path)
    positions["feature"] = normalize_ids(positions["feature"])
    positions = positions.drop_duplicates("feature")
    positions = positions.astype({"feature": str, "chrom": str, "pos": int}).set_index("feature")
    positions.attrs = {
        "source": str(path),
        "build": get_declared_build(table, position_values.name),
    }
    return positions
