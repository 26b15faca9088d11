"""The quality-control record of what a step dropped, imputed or flagged."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

lazy import pandas as pd

from biomm.utils.errors import format_examples
from biomm.utils.files import StrPath, atomic_write
from biomm.utils.logging import logger

type QcAction = Literal["dropped", "imputed", "flagged", "done", "skipped"]


class QcRecord(NamedTuple):
    cohort: str
    kind: str  # of the item: sample, feature or check
    item: str
    action: QcAction
    reason: str  # for display only
    code: str  # a stable identifier of the reason, for code that selects records


class QcLog:
    def __init__(self, cohort: str = "") -> None:
        self.cohort = cohort
        self.records: list[QcRecord] = []

    def add(
        self, kind: str, items: Iterable[object], action: QcAction, reason: str, code: str = ""
    ) -> None:
        """Add one record for each of `items`."""
        names = list(map(str, items))
        if not names:
            return
        examples = format_examples(names)
        logger.info(
            "%s: %s %s(s) %s, %s: %s", self.cohort, len(names), kind, action, reason, examples
        )
        self.records += [QcRecord(self.cohort, kind, name, action, reason, code) for name in names]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.records, columns=list(QcRecord._fields), dtype=str)

    def write(self, path: StrPath) -> None:
        """Write the records as Parquet."""
        with atomic_write(path) as temporary_path:
            self.to_frame().to_parquet(temporary_path)
