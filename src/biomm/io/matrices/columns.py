"""Classify a matrix's columns by name and content: row names, annotation, values and P values."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from biomm.io.delimited import SUMMARY_PATTERN, normalize_name
from biomm.io.identifiers import GENOMESTUDIO_SUFFIX, match_exact_ids, match_ids
from biomm.io.store import NamedRows
from biomm.io.tables import check_unique
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

MAX_COLUMNS = 5_000_000
MIN_DETECTION_FRACTION = 0.25  # of the columns; fewer matches are feature names, such as PVALB

P_VALUE = r"p[\W_]?val(?:ue)?s?"
DETECTION_PATTERN = re.compile(
    rf"[\W_]*detection(?:[\W_]*(?:{P_VALUE}|p(?![a-z])))?[\W_]*"
    rf"|(?:^|[\W_]+)(?:{P_VALUE}|det[\W_]?p)(?:$|[\W_]+|(?=\d))",
    re.IGNORECASE,
)
INTENSITY_PATTERN = re.compile(
    r"methylated[\W_]*(signal|intensity)|signal[\W_][ab]$", re.IGNORECASE
)
GENOMESTUDIO_PATTERN = re.compile(rf"{GENOMESTUDIO_SUFFIX}$", re.IGNORECASE)
BETA_PATTERN = re.compile(r"[\W_]beta([\W_]?values?)?$", re.IGNORECASE)
TOTAL_INTENSITY_PATTERN = re.compile(r"[\W_]intensity$", re.IGNORECASE)

# Normalized names. Those of identifiers are in order of preference.
ID_NAMES = (
    *("idref", "ilmnid", "probeid", "targetid", "probesetid", "probe", "cpg"),
    *("feature", "featureid", "geneid", "ensemblgeneid", "ensemblid", "ensembl", "id", "name"),
)
ENTREZ_NAMES = ("entrez", "entrezid", "entrezgene", "entrezgeneid")
ROW_NUMBER_NAMES = ("", "index", "row", "rownumber", "unnamed0", "x", "no")
ANNOTATION_NAMES = frozenset(
    {
        *ID_NAMES,
        *ENTREZ_NAMES,
        *("gene", "genes", "genename", "symbol", "genesymbol", "hugosymbol", "description"),
        *("chr", "chrom", "chromosome", "seqnames", "start", "end", "strand", "pos", "position"),
        *("mapinfo", "length", "genelength", "effectivelength", "width", "gweight", "index"),
    }
)


class Expectation(NamedTuple):
    """The names that the caller expects on either axis of a matrix."""

    ids: Sequence[str] = ()
    features: Sequence[str] = ()
    sample_pattern: str | None = None

    def count_matches(self, names: Sequence[str]) -> int:
        id_count = len(match_ids(self.ids, names, self.sample_pattern)) if self.ids else 0
        return id_count + len(set(names).intersection(self.features))


class ColumnRoles(NamedTuple):
    """Indices into `names`, the header."""

    names: list[str]
    name_column: int
    value_columns: list[int]
    value_names: list[str]  # without GenomeStudio's suffix
    detection_columns: dict[int, int]  # from a value column to its column of detection P values
    annotation_names: list[str]

    @property
    def numeric_columns(self) -> list[int]:
        return [*self.value_columns, *self.detection_columns.values()]


class MatrixSource(NamedTuple):
    """An open matrix file. Its blocks have the columns `roles.numeric_columns`."""

    roles: ColumnRoles
    blocks: Iterator[NamedRows]
    first_row_names: list[str]
    has_samples_in_rows: bool = False  # unless the expected names show otherwise


def _is_row_number(name: str, values: Sequence[str]) -> bool:
    return normalize_name(name) in ROW_NUMBER_NAMES and all(map(str.isdigit, values))


def select_name_column(
    names: Sequence[str], candidates: Mapping[int, Sequence[str]], expectation: Expectation
) -> int:
    """Return the one of `candidates`, columns with their first values, that names the rows."""
    if len(candidates) == 1:
        return next(iter(candidates))

    def rank_column(index: int) -> tuple[int, bool, bool, int, int]:
        values = [value for value in candidates[index] if value]
        name = normalize_name(names[index])
        is_row_number = _is_row_number(name, values)
        is_unique = len(set(values)) == len(candidates[index])
        name_rank = ID_NAMES.index(name) if name in ID_NAMES else len(ID_NAMES)
        if not name:
            name_rank = -1  # the row names of R and pandas
        match_count = expectation.count_matches(values)
        return -match_count, is_row_number, not is_unique, name_rank, index

    return min(candidates, key=rank_column)


def _pair_by_position(
    value_columns: list[int], p_columns: list[int], names: Sequence[str], path: StrPath
) -> dict[int, int]:
    """Pair columns that alternate, in either order, or that form two blocks of one size."""
    value_set = set(value_columns)
    if len(p_columns) == len(value_columns) and (
        p_columns[0] > value_columns[-1] or p_columns[-1] < value_columns[0]
    ):
        return dict(zip(value_columns, p_columns, strict=True))
    offset = 1 if p_columns[0] < value_columns[0] else -1
    if unpaired := [names[index] for index in p_columns if index + offset not in value_set]:
        raise InputError(
            f"{path}: the P values in {format_examples(unpaired, 3)} belong to no column of "
            "values. Name each after its sample, as in 'S1 Detection Pval'."
        )
    return {index + offset: index for index in p_columns}


def _pair_detection_columns(
    value_names: dict[int, str], p_columns: list[int], names: Sequence[str], path: StrPath
) -> dict[int, int]:
    """Pair P values with values by the sample in their names, or by position if they have none."""
    stems = [DETECTION_PATTERN.sub("", names[index], count=1) for index in p_columns]
    # R and pandas number repeated names: Detection.Pval, Detection.Pval.1, and so on.
    if all(stems) and len(set(stems)) == len(stems):
        matches = match_ids(stems, list(value_names.values()))
        if len(matches) > min(len(stems), len(value_names)) / 2:
            index_by_name = {name: index for index, name in value_names.items()}
            return {
                index_by_name[matches[stem]]: index
                for stem, index in zip(stems, p_columns, strict=True)
                if stem in matches
            }
    return _pair_by_position(list(value_names), p_columns, names, path)


def _select_measure(columns: dict[int, str], path: StrPath) -> dict[int, str] | None:
    """Return the betas or signals, by sample name, if a sample has several kinds of column."""
    names = columns.values()
    intensity_names = list(filter(INTENSITY_PATTERN.search, names))
    if any(map(GENOMESTUDIO_PATTERN.search, names)):
        pattern = GENOMESTUDIO_PATTERN
    elif intensity_names or any(map(TOTAL_INTENSITY_PATTERN.search, names)):
        pattern = BETA_PATTERN
    else:
        return None
    selected = {
        index: pattern.sub("", name) for index, name in columns.items() if pattern.search(name)
    }
    if intensity_names and not selected:
        raise InputError(
            f"{path} contains signal intensities ({format_examples(intensity_names, 2)}), not "
            "betas. Normalize them first, for example with minfi or SeSAMe."
        )
    return selected or None


def is_annotation_name(name: str) -> bool:
    if name[-1:].isdigit():  # a fast path for the IDs of a whole array
        return False
    return normalize_name(name) in ANNOTATION_NAMES or bool(SUMMARY_PATTERN.fullmatch(name))


def classify_columns(
    names: list[str],
    name_column: int,
    text_columns: Collection[int],
    empty_columns: Collection[int],
    expectation: Expectation,
    path: StrPath,
) -> ColumnRoles:
    """Assign the columns besides `name_column` their roles.

    `text_columns` hold text in the first rows, and `empty_columns` nothing. A column with an
    expected name always holds values, so that text in it is reported.
    """
    sample_names = set(match_exact_ids(expectation.ids, names))
    expected_names = sample_names.union(expectation.features)
    columns = {}
    annotation_names = []
    for index, name in enumerate(names):
        if index == name_column or not name:
            continue
        # Of a column that is empty so far, only a sample's or its P values must be numeric later.
        is_unused = (
            index in empty_columns and bool(sample_names) and not DETECTION_PATTERN.search(name)
        )
        is_annotation = index in text_columns or is_unused or is_annotation_name(name)
        if is_annotation and name not in expected_names:
            annotation_names.append(name)
        else:
            columns[index] = name

    p_columns = [
        index
        for index, name in columns.items()
        if DETECTION_PATTERN.search(name) and name not in expected_names
    ]
    value_names = _select_measure(columns, path)
    if value_names is None:
        if len(p_columns) < MIN_DETECTION_FRACTION * len(columns):
            p_columns = []
        value_names = columns
    for index in p_columns:
        value_names.pop(index, None)
    if not 0 < len(value_names) <= MAX_COLUMNS:
        hint = "Separate the fields by tabs, commas or semicolons."
        if annotation_names:
            hint = f"These hold text or annotation: {format_examples(annotation_names)}."
        raise InputError(
            f"{path} has {len(value_names):,} columns of values; expected 1 to {MAX_COLUMNS:,}. "
            + hint
        )
    check_unique(list(value_names.values()), "column", path)
    detection_columns = {}
    if p_columns:
        detection_columns = _pair_detection_columns(value_names, p_columns, names, path)
    return ColumnRoles(
        names=names,
        name_column=name_column,
        value_columns=list(value_names),
        value_names=list(value_names.values()),
        detection_columns=detection_columns,
        annotation_names=annotation_names,
    )


def create_plain_roles(value_names: list[str], path: StrPath) -> ColumnRoles:
    """Return the roles of a matrix that has row names, and otherwise only values."""
    check_unique(value_names, "column", path)
    value_columns = list(range(1, len(value_names) + 1))
    return ColumnRoles(["", *value_names], 0, value_columns, value_names, {}, [])
