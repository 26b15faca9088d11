"""Format the result tables for display, with one module for each part of the page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from biomm.report.data import CLASS_COLUMN
from biomm.report.formatting import MISSING_TEXT, Row


class DisplayTable(NamedTuple):
    rows: Sequence[dict[str, Any]]  # from heading to text
    source: str  # the result files that hold the values
    highlights: Sequence[bool] = ()  # for each row, or empty

    @property
    def headings(self) -> list[str]:
        """Those of the columns that have any value."""
        return [
            name for name in self.rows[0] if any(row[name] != MISSING_TEXT for row in self.rows)
        ]


def get_class_field(row: Row) -> dict[str, str]:
    """Return the column of the class, which only an outcome with several outputs has."""
    return {"Class": row[CLASS_COLUMN]} if CLASS_COLUMN in row else {}
