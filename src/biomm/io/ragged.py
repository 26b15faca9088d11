"""Split files whose lines are independent records of any length: gene sets and feature lists."""

import re

from biomm.io.delimited import COMMENT_PATTERN, split_line
from biomm.io.tables import is_workbook, read_text, read_workbook_rows
from biomm.utils.files import StrPath

R_ROW = re.compile(r'("\d+"|\d+)( "[^"]*"| [\w.]+)+')  # write.table's row number and fields
# A spreadsheet's quoted cell with a line break. Two stray quotes would enclose delimiters.
MULTILINE_FIELD = re.compile(r'(?<![^\t\n,;])"[^"\t\n,;][^"\t\n]*\n[^"\t]+"(?=[\t,;])')


def _unquote(field: str) -> str:
    field = field.strip()
    if len(field) > 1 and field[0] == field[-1] == '"':
        return field[1:-1].replace('""', '"').strip()
    return field.strip('"') if field.count('"') == 1 else field


def _split_record(line: str, delimiter: str) -> list[str]:
    """Split one line. Quotes protect no tab, so two stray ones cannot join the fields between."""
    if delimiter == "\t":
        return list(map(_unquote, line.split(delimiter)))
    return split_line(line, delimiter)


def _trim_fields(fields: list[str]) -> list[str]:
    fields = list(map(str.strip, fields))
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _select_delimiter(lines: list[str]) -> str:
    """Return a tab if half of `lines` have one, or else the delimiter that the most have."""
    line_counts = {delimiter: sum(delimiter in line for line in lines) for delimiter in "\t;,|"}
    if 2 * line_counts["\t"] >= len(lines):
        return "\t"
    if R_ROW.fullmatch(lines[-1]):
        return " "
    return max(line_counts, key=line_counts.__getitem__)


def read_ragged_rows(path: StrPath) -> list[list[str]]:
    """Return the fields of each line, without empty rows, comments and trailing empty fields."""
    if is_workbook(path):
        rows = read_workbook_rows(path)
    else:
        text = MULTILINE_FIELD.sub(lambda match: " ".join(match[0].split()), read_text(path))
        lines = filter(str.strip, text.splitlines())
        records = [line for line in lines if not COMMENT_PATTERN.match(line)]
        delimiter = _select_delimiter(records)
        rows = [_split_record(line, delimiter) for line in records]
    return list(filter(None, map(_trim_fields, rows)))
