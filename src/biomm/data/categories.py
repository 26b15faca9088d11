"""The categories of a study, as row indices into its feature matrix."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from biomm.utils.files import StrPath, read_arrays, write_arrays


class Categories(NamedTuple):
    """Feature sets in compressed sparse row form. They may overlap."""

    ids: np.ndarray
    offsets: np.ndarray  # (category_count + 1,): the bounds of each category in `members`
    members: np.ndarray

    @classmethod
    def from_mapping(cls, groups: Mapping[str, Sequence[int] | np.ndarray]) -> Categories:
        members = [np.unique(np.asarray(rows, np.int32)) for rows in groups.values()]
        offsets = np.cumsum([0, *map(len, members)])
        return cls(np.array(list(groups), str), offsets, np.concatenate(members))

    @classmethod
    def read(cls, path: StrPath) -> Categories:
        return cls(**read_arrays(path))

    def write(self, path: StrPath) -> None:
        write_arrays(path, **self._asdict())

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def get_member_slice(self, category_index: int) -> slice:
        return slice(self.offsets[category_index], self.offsets[category_index + 1])

    def get_rows(self, category_index: int) -> np.ndarray:
        return self.members[self.get_member_slice(category_index)]

    def build_membership_matrix(self, feature_count: int) -> Any:
        """Return the sparse indicator matrix of categories x features."""
        ones = np.ones(len(self.members), np.float32)
        return csr_array((ones, self.members, self.offsets), (len(self.ids), feature_count))
