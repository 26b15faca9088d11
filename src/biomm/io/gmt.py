"""Parse gene sets that are one to a row, with or without descriptions and weights."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from itertools import pairwise, zip_longest

import pandas as pd

from biomm.io.delimited import MISSING_VALUES
from biomm.io.feature_ids import split_ids
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath

MEMBER_WEIGHT = re.compile(r",\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?$")  # Enrichr's GENE,1.0
PLACEHOLDERS = {spelling.lower() for spelling in MISSING_VALUES}
MIN_GENE_LIKE_FRACTION = 0.8  # of the second fields, for them to be members
MAX_TEMPLATE_COUNT = 3  # IDs with so few templates, such as ENSG0, are compared by template
MIN_RECURRING_FRACTION = 0.5


def _is_placeholder(description: str) -> bool:
    return description.lower() in PLACEHOLDERS or description.lower().startswith("http")


def _get_template(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _get_character_classes(name: str) -> str:
    """Return 'A' for TP53 and ACTB, 'Aa' for Trp53, and '0' for 7157."""
    template = re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", _get_template(name)))
    return template if template == "0" else re.sub(r"(?<=[Aa])[A0.-]+", "", template)


def _build_gene_test(members: Collection[str]) -> Callable[[str], bool]:
    """Return a function that tests whether a name has the form of one of `members`."""
    get_shape = _get_template
    if len(set(map(_get_template, members))) > MAX_TEMPLATE_COUNT:
        get_shape = _get_character_classes
    shapes = set(map(get_shape, members))
    return lambda name: get_shape(name) in shapes


def check_not_transposed(rows: list[list[str]], path: StrPath) -> None:
    """Reject `rows` if they may have one set a column: they start with genes, and have no gaps."""
    body = rows[2:]  # below the names and any descriptions
    for upper, lower in pairwise(body):
        if any(below and not above for above, below in zip_longest(upper, lower)):
            return
    members = {name for row in body for name in row[1:] if name}
    first_fields = [row[0] for row in body if row and row[0]]
    gene_like_count = sum(map(_build_gene_test(members), first_fields))
    if len(body) > 2 and gene_like_count >= MIN_GENE_LIKE_FRACTION * len(first_fields):
        raise InputError(
            f"{path} appears to have one set a column, named {format_examples(rows[0], 3)}. If so, "
            "give it the extension .gmx. If it has one set a row, give it the extension .gmt."
        )


def _has_descriptions(rows: list[list[str]]) -> bool:
    """Return whether the second field of each row is a description, and not a member."""
    seconds = [row[1] for row in rows]
    member_counts = Counter(name for row in rows for name in set(row[2:]))
    if len(rows) > 2 and len(set(seconds)) == 1:
        return True
    is_gene_like = _build_gene_test(member_counts)
    gene_like_count = sum(
        is_gene_like(second)
        and not _is_placeholder(second)
        and second not in (name, str(len(members)))
        for name, second, *members in rows
    )
    if gene_like_count < MIN_GENE_LIKE_FRACTION * len(rows):
        return True
    # Where sets overlap, their first members recur in other sets, as their second members do.
    recurring_count = sum(member_counts[row[2]] > 1 for row in rows if len(row) > 2)
    second_counts = Counter(seconds) + member_counts
    return (
        recurring_count > max(10, MIN_RECURRING_FRACTION * len(rows))
        and 2 * sum(second_counts[second] > 1 for second in seconds) < recurring_count
    )


def _remove_weights(rows: list[list[str]]) -> list[list[str]]:
    if 2 * sum(bool(MEMBER_WEIGHT.search(row[-1])) for row in rows) <= len(rows):
        return rows
    return [[name, *(MEMBER_WEIGHT.sub("", field) for field in fields)] for name, *fields in rows]


def _check_rows(rows: list[list[str]], path: StrPath) -> None:
    set_indices = [index for index, row in enumerate(rows) if len(row) > 1]
    for name, *fields in rows[set_indices[0] : set_indices[-1] + 1]:
        if not name:
            raise InputError(
                f"{path}: the row with {format_examples(filter(None, fields), 3)} has no set name. "
                "Write one set a row, or a table with the columns set and gene."
            )
        if not fields and len(re.split(r"[\s,;]+", name)) > 2:
            raise InputError(f"{path} is not a GMT file: line {name[:60]!r} has no tabs.")
    name_counts = Counter(rows[index][0] for index in set_indices)
    if duplicates := [name for name, count in name_counts.items() if count > 1]:
        raise InputError(
            f"{path} has more than one set named {format_examples(duplicates)}. Rename or merge "
            "them. A table with one gene a row needs the column names set and gene."
        )


def parse_gmt(rows: list[list[str]], path: StrPath) -> pd.DataFrame:
    """Return (category, name, member) rows. At least one of `rows` must have several fields."""
    _check_rows(rows, path)
    rows = _remove_weights([row for row in rows if len(row) > 1])
    has_descriptions = _has_descriptions(rows)
    records = []
    for category, *fields in rows:
        description = fields.pop(0) if has_descriptions else ""
        name = category if _is_placeholder(description) else description
        records += [(category, name, member) for field in fields for member in split_ids(field)]
    return pd.DataFrame(records, columns=["category", "name", "member"], dtype=str)
