"""Print docs/api.md, which is generated from the docstrings of the public API."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import biomm

HEADER = """\
# Python API reference

Generated from the docstrings by `python -m biomm.estimators.reference > docs/api.md`.
[From Python](python.md) has examples. All names are imported from `biomm`."""

COLUMN_TITLES = {"Parameters": "Parameter", "Attributes": "Attribute"}


def _format_signature(name: str, function: Callable[..., Any]) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    signature = inspect.Signature(parameters).format(max_width=90 - len(name))
    return f"```text\n{name}{signature}\n```"


def _format_section(title: str, body: str) -> str:
    """Convert a section of a NumPy-format docstring to a table."""
    rows = [f"| {COLUMN_TITLES.get(title, title)} | Type | Description |", "|---|---|---|"]
    for entry in re.split(r"\n(?=\S)", body.strip()):
        heading, *description = entry.splitlines()
        name, separator, type_name = heading.partition(" : ")
        if not separator and title not in COLUMN_TITLES:
            type_name = name
            name = ""
        names = ", ".join(f"`{part}`" for part in name.split(", ") if part)
        rows.append(f"| {names} | {type_name} | {' '.join(map(str.strip, description))} |")
    return "\n".join(rows)


def _iter_docstring_blocks(documented: object) -> Iterator[str]:
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(documented) or "")
    yield summary
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield _format_section(title, body)


def list_public_methods(public_type: type) -> dict[str, Callable[..., Any]]:
    """Return the methods that biomm defines, without those inherited from scikit-learn."""
    return {
        name: method
        for name, method in inspect.getmembers(public_type, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("biomm.")
    }


def generate_reference() -> str:
    blocks = [HEADER]
    for name in biomm.__all__:
        member = getattr(biomm, name)
        blocks.append(f"## {name}")
        if inspect.isfunction(member) or hasattr(member, "get_params"):
            blocks.append(_format_signature(name, member))
        blocks += _iter_docstring_blocks(member)
        if inspect.isclass(member):
            for method_name, method in list_public_methods(member).items():
                blocks += [f"### {name}.{method_name}", _format_signature(method_name, method)]
                blocks += _iter_docstring_blocks(method)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    print(generate_reference(), end="")
