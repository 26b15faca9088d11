"""Map the columns of an estimator's input to the rows of a feature matrix."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomm.data.categories import Categories
from biomm.utils.errors import InputError, format_examples


class ColumnLayout(NamedTuple):
    column_order: np.ndarray  # the input column of each row of the feature matrix
    categories: Categories


def get_column_labels(X: Any) -> pd.Index | None:
    return X.columns if isinstance(X, pd.DataFrame) else None


def has_default_labels(labels: pd.Index | None) -> bool:
    """Return whether the columns have no names other than their positions."""
    return labels is None or labels.equals(pd.RangeIndex(len(labels)))


def check_column_labels(X: Any, expected: pd.Index | None) -> None:
    """Check labels of any type. scikit-learn compares them only if all are strings."""
    labels = get_column_labels(X)
    if labels is None or expected is None or labels.equals(expected):
        return
    names = labels.astype(str)
    expected_names = expected.astype(str)
    if not names.equals(expected_names):
        raise InputError(
            "The feature names should match those that were passed during fit, in the same order. "
            f"Unexpected: {format_examples(names.difference(expected_names))}. "
            f"Missing: {format_examples(expected_names.difference(names))}."
        )


def sort_columns(labels: pd.Index | None, column_count: int) -> np.ndarray:
    """Return the columns in the workflow's order of features, which is by name."""
    if labels is None or has_default_labels(labels):
        return np.arange(column_count)
    return np.argsort(labels.astype(str).to_numpy(), kind="stable")


def _is_integer(key: object) -> bool:
    return isinstance(key, Integral) and not isinstance(key, bool)


class ColumnResolver:
    """Finds columns by name or by position. All integers of `keys` are read in the same way.

    If the labels are integers, integers are names, unless none is a label and all are valid
    positions. Otherwise they are positions, unless one is out of range and one spells a label.
    """

    def __init__(self, labels: pd.Index | None, column_count: int, keys: Iterable[Any]) -> None:
        names = [] if labels is None else list(map(str, labels))
        self.column_by_name = {name: column for column, name in enumerate(names)}
        if len(self.column_by_name) < len(names):
            duplicates = pd.Index(names)[pd.Index(names).duplicated()]
            raise InputError(f"X has the duplicate columns {format_examples(duplicates)}.")
        self.column_count = column_count
        integers = set(filter(_is_integer, set(keys)))
        are_in_range = all(0 <= key < column_count for key in integers)
        has_label = any(str(key) in self.column_by_name for key in integers)
        if labels is not None and any(map(_is_integer, labels)):
            self.uses_positions = bool(integers) and are_in_range and not has_label
        else:
            self.uses_positions = are_in_range or not has_label

    def find_column(self, key: Any) -> int | None:
        if self.uses_positions and _is_integer(key):
            return int(key) if 0 <= key < self.column_count else None
        return self.column_by_name.get(str(key))


def _list_members(groups: Any) -> dict[str, Sequence[Any]]:
    """Return the members of each group, in the workflow's order of categories."""
    if not isinstance(groups, Mapping) or not groups:
        raise InputError(f"groups must map at least one name to its columns, got {groups!r:.80}.")
    members: dict[str, Sequence[Any]] = {}
    for name in sorted(groups, key=str):
        keys = groups[name]
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            raise InputError(f"The group {name!r} must be a list of columns, got {keys!r:.80}.")
        if str(name) in members:
            raise InputError(f"groups has two names that are spelled {str(name)!r}.")
        members[str(name)] = list(keys)
    return members


def resolve_groups(
    groups: Any, labels: pd.Index | None, column_count: int, ignore_unmeasured: bool
) -> ColumnLayout:
    """Convert an estimator's `groups` to categories. None is one group of all columns."""
    if groups is None:
        categories = Categories.from_mapping({"all": np.arange(column_count)})
        return ColumnLayout(sort_columns(labels, column_count), categories)
    members = _list_members(groups)
    resolver = ColumnResolver(
        labels, column_count, (key for keys in members.values() for key in keys)
    )
    if resolver.uses_positions and labels is not None and any(map(_is_integer, labels)):
        labels = None
    column_order = sort_columns(labels, column_count)
    row_by_column = np.argsort(column_order)
    rows_by_group = {}
    for name, keys in members.items():
        columns = [resolver.find_column(key) for key in keys]
        unmeasured = [key for key, column in zip(keys, columns, strict=True) if column is None]
        if unmeasured and not ignore_unmeasured:
            raise InputError(
                f"The group {name!r} has columns that X lacks: {format_examples(unmeasured)}. "
                "Set ignore_unmeasured=True to skip them."
            )
        if measured := [column for column in columns if column is not None]:
            rows_by_group[name] = row_by_column[measured]
        elif not ignore_unmeasured:
            raise InputError(f"The group {name!r} is empty.")
    if not rows_by_group:
        examples = format_examples(key for keys in members.values() for key in keys[:1])
        raise InputError(f"No member of any group ({examples}) is a column of X.")
    return ColumnLayout(column_order, Categories.from_mapping(rows_by_group))
