import pandas as pd
import pytest

from biomm import InputError
from biomm.estimators.columns import resolve_groups


def resolve_columns(groups, labels, ignore_unmeasured=False):
    labels = None if labels is None else pd.Index(labels)
    column_order, categories = resolve_groups(groups, labels, 3, ignore_unmeasured)
    return {
        name: sorted(column_order[categories.get_rows(index)])
        for index, name in enumerate(categories.ids)
    }


@pytest.mark.parametrize(
    ("labels", "members", "expected"),
    [
        (None, [0, 2], [0, 2]),
        (["c", "b", "a"], ["a", 1], [1, 2]),
        ([2, 7157, 1], [1, 2], [0, 2]),
        ([2, 7157, 1], ["7157"], [1]),
        ([672, 7157, 1956], [0, 2], [0, 2]),
        (["2", "7157", "1"], [7157, 2], [0, 1]),
        (["2", "7157", "1"], [1, 2], [1, 2]),
    ],
)
def test_resolve_groups_reads_names_and_positions(labels, members, expected):
    assert resolve_columns({"g": members}, labels) == {"g": expected}


def test_resolve_groups_skips_unmeasured_members_on_request():
    groups = {"kept": [7157, 1, 99], "dropped": [0], "empty": []}
    assert resolve_columns(groups, [2, 7157, 5], ignore_unmeasured=True) == {"kept": [1]}
    with pytest.raises(InputError, match="lacks: '0'"):
        resolve_columns(groups, [2, 7157, 5])
    with pytest.raises(InputError, match="No member of any group"):
        resolve_columns({"g": ["d"]}, ["a", "b", "c"], ignore_unmeasured=True)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({}, "at least one name"),
        ([[0]], "at least one name"),
        ({"g": []}, "is empty"),
        ({"g": "ab"}, "list of columns"),
        ({"g": [True]}, "lacks: 'True'"),
        ({1: [0], "1": [1]}, "two names"),
    ],
)
def test_resolve_groups_rejects_invalid_groups(groups, message):
    with pytest.raises(InputError, match=message):
        resolve_columns(groups, ["a", "b", "c"])
