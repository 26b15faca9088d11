"""Give a matrix's rows their normalized IDs, and average the replicate probes of each site."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from biomm.io.feature_ids import SUFFIXED_PROBE, normalize_id
from biomm.utils.qc_log import QcLog


@dataclass(frozen=True)
class RowGroups:
    """Features, each with the rows that are averaged for it, in compressed sparse row form."""

    features: list[str]
    offsets: np.ndarray
    rows: np.ndarray

    def is_identity(self, row_count: int) -> bool:
        """Return whether each of `row_count` rows stays one feature, at its index."""
        return len(self.features) == row_count and np.array_equal(self.rows, np.arange(row_count))

    def get_rows(self, block: slice) -> np.ndarray:
        return self.rows[self.offsets[block.start] : self.offsets[block.stop]]

    def average(self, block: slice, values: np.ndarray) -> np.ndarray:
        """Average `values`, which were read at `get_rows(block)`. Missing values are skipped."""
        starts = self.offsets[block] - self.offsets[block.start]
        sizes = np.diff(starts, append=len(values))
        averages = values[starts]
        for index in np.flatnonzero(sizes > 1):
            replicates = values[starts[index] : starts[index] + sizes[index]].astype(float)
            counts = np.isfinite(replicates).sum(axis=0)
            averages[index] = np.nansum(replicates, axis=0) / np.where(counts, counts, np.nan)
        return averages


def group_rows(names: Sequence[str], qc_log: QcLog, verbatim: Iterable[str] = ()) -> RowGroups:
    """Group the rows `names` by normalized ID.

    Rows that share an ID and are not replicate probes, such as two versions of a gene, keep their
    names. `verbatim` are a saved model's features. One that is not normalized is added as a
    further feature: the row of that name, or else the group of its normalized ID.
    """
    groups: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(names):
        groups[normalize_id(name)].append(row)
    replicated = []
    distinct_count = len(groups)
    for feature in [feature for feature, rows in groups.items() if len(rows) > 1]:
        if any(SUFFIXED_PROBE.fullmatch(names[row]) for row in groups[feature]):
            replicated.append(feature)
        else:
            groups |= {names[row]: [row] for row in groups.pop(feature)}
    if len(groups) > distinct_count:
        groups = dict(sorted(groups.items(), key=lambda item: item[1]))
    reason = "the mean of its replicate probes that passed detection"
    qc_log.add("feature", replicated, "done", reason, code="replicates_averaged")

    if aliases := [name for name in verbatim if name not in groups and normalize_id(name) != name]:
        row_by_name = {name: [row] for row, name in enumerate(names)}
        for alias in aliases:
            if rows := row_by_name.get(alias) or groups.get(normalize_id(alias)):
                groups[alias] = rows
    offsets = np.cumsum([0, *map(len, groups.values())])
    return RowGroups(list(groups), offsets, np.fromiter(chain(*groups.values()), np.int64))
