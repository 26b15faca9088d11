import inspect
import re
from pathlib import Path

import pytest

import biomm
from biomm.estimators.reference import generate_reference, list_public_methods


def test_api_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "api.md"
    assert page.read_text() == generate_reference(), "Run python -m biomm.estimators.reference"


@pytest.mark.parametrize("name", biomm.__all__)
def test_docstrings_describe_every_parameter(name):
    member = getattr(biomm, name)
    functions = list(list_public_methods(member).values()) if inspect.isclass(member) else []
    if inspect.isfunction(member) or hasattr(member, "get_params"):
        functions.append(member)
    assert inspect.getdoc(member)
    for function in functions:
        headings = re.findall(r"^\**([\w, ]+)(?: : .*)?$", inspect.getdoc(function), re.MULTILINE)
        documented = {"self", *", ".join(headings).split(", ")}
        assert set(inspect.signature(function).parameters) <= documented
