"""Split delimited text into rows, and detect its delimiter and its header row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from biomm.utils.errors import InputError
from biomm.utils.files import StrPath

DELIMITERS = "\t;|,"  # the first wins a tie
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING_VALUES = ("", "NA", "N/A", "<NA>", "NaN", "null", ".", *SPREADSHEET_ERRORS)
HEADER_SEARCH_ROWS = 50
COMMENT_PATTERN = re.compile(r"#(#|\s|$|[^\t,;]* = )")
QUOTED_PATTERN = re.compile(r'"[^"]*"')
# A spreadsheet's summaries, and the counters that HTSeq and STAR list among the genes.
SUMMARY_PATTERN = re.compile(
    r"((grand|row|col(umn)?)[\W_]?)?((sub)?total|sum|mean|average|median)s?:?"
    r"|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)",
    re.IGNORECASE,
)


def normalize_name(name: object) -> str:
    """Return a column name in lower case, without whitespace and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def select_summary_names(names: Iterable[str]) -> list[str]:
    """Return those of `names` that name a total, and not a sample or a feature."""
    # Most IDs end in a digit, which is much faster to test than the pattern.
    return [name for name in names if not name[-1:].isdigit() and SUMMARY_PATTERN.fullmatch(name)]


def skip_comments(lines: Iterable[str]) -> Iterator[str]:
    """Skip leading comment lines but the last, which may be the header."""
    lines = iter(lines)
    kept_lines = []
    for line in lines:
        if COMMENT_PATTERN.match(line):
            kept_lines = [line]
        elif line.strip():
            return chain(kept_lines, [line], lines)
    return iter(kept_lines)


def count_fields(line: str, delimiter: str) -> int:
    return QUOTED_PATTERN.sub("", line).count(delimiter) + 1


def detect_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter that splits the most lines into the same number of fields."""

    def score_delimiter(delimiter: str) -> tuple[bool, int]:
        widths = Counter(count_fields(line, delimiter) for line in lines)
        line_count = max((count for width, count in widths.items() if width > 1), default=0)
        # Commas rank last, because they also occur inside numbers and names. But a delimiter
        # that the header lacks is part of a field, as in "chr1;chr1".
        if delimiter == ",":
            has_other_delimiter = any(re.search("[\t;|]", line) for line in lines[:1])
            return line_count == len(lines) and not has_other_delimiter, line_count
        return line_count > len(lines) / 2, line_count

    return max(DELIMITERS, key=score_delimiter)


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the fields of `line`. A quote that it does not close is read as text."""
    line = line.rstrip("\r\n")
    fields = next(csv.reader([line + "\n"], delimiter=delimiter, skipinitialspace=True))
    if fields and fields[-1].endswith("\n"):
        first, *others = fields[-1].removesuffix("\n").split(delimiter)
        return [*fields[:-1], f'"{first}', *others]
    return fields


def _read_multiline_row(
    lines: Sequence[str], start: int, delimiter: str, width: int, path: StrPath
) -> tuple[list[str], int]:
    """Return the row that leaves a quote open at the end of line `start`, and its line count."""
    remaining_lines = (lines[index] for index in range(start, len(lines)))
    reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        row = next(reader)
    except csv.Error:
        row = split_line(lines[start], delimiter)
        if len(row) == width:
            return row, 1
    else:
        # Two stray quotes enclose complete rows, which a field with line breaks does not.
        enclosed_lines = lines[start : start + reader.line_num]
        if any(line.count(delimiter) + 1 < width for line in enclosed_lines if line.strip()):
            return row, reader.line_num
    raise InputError(
        f"{path}: the line {lines[start].strip()[:60]!r} opens a quote that it does not close. "
        "Remove or close the quote."
    )


def split_rows(lines: Sequence[str], delimiter: str, path: StrPath) -> list[list[str]]:
    """Split `lines`, which keep their line ends, into rows. A quoted field may span lines."""
    if not any('"' in line for line in lines):
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    head = QUOTED_PATTERN.sub("", "".join(lines[:HEADER_SEARCH_ROWS]))
    widths = Counter(count_fields(line, delimiter) for line in head.splitlines() if line)
    width = max(widths, key=widths.__getitem__, default=1)
    rows = []
    index = 0
    while index < len(lines):
        line = lines[index].rstrip("\r\n") + "\n"
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        line_count = 1
        if row and row[-1].endswith("\n"):
            row, line_count = _read_multiline_row(lines, index, delimiter, width, path)
        rows.append(row)
        index += line_count
    return rows


def count_filled_fields(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


def find_header_row(
    rows: Sequence[Sequence[str]], expected: Sequence[str] = (), *, has_row_names: bool = False
) -> int:
    """Return the index of the header, skipping title rows and comments.

    A candidate has more than half as many nonempty fields as the fullest row. Exactly half is
    enough if the first column may be unnamed: with `has_row_names`, after an empty first field,
    or with an `expected` name. The header is the first candidate that has an `expected` column
    name, or else the first candidate.
    """
    field_counts = list(map(count_filled_fields, rows))
    max_count = max(field_counts, default=0)
    candidates = []
    short_candidates = []
    for index, (row, count) in enumerate(zip(rows, field_counts, strict=True)):
        if not count or (COMMENT_PATTERN.match(row[0]) and count != max_count):
            continue
        has_unnamed_column = not row[0].strip() and len(row) == max_count
        if count > max_count / 2 or (
            count == max_count / 2 and (has_row_names or has_unnamed_column)
        ):
            candidates.append(index)
        elif count == max_count / 2:
            short_candidates.append(index)
    if expected_names := set(map(normalize_name, expected)):
        for index in candidates + short_candidates:
            if not expected_names.isdisjoint(map(normalize_name, rows[index])):
                return index
    return candidates[0] if candidates else 0
