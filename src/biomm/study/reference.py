"""The schema as the table in config/README.md."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from biomm.study.config import expanded
from biomm.study.config import schema

# These repeat the keys of another setting, and say so.
REPEATS = ("cohorts.<id>.outcome", "layers.<id>.annotation", "stage2.filter")


def _rows(node: Mapping[str, Any], path: str) -> Iterator[str]:
    if isinstance(node.get("additionalProperties"), dict):
        yield from _rows(node["additionalProperties"], f"{path}<id>.")
    for key, child in node.get("properties", {}).items():
        child = expanded(child)
        default = (
            "required"
            if "default" not in child
            else ""
            if child["default"] in (None, {}, [])
            else f"`{json.dumps(child['default'])}`"
        )
        choices = child.get("enum") or child.get("items", {}).get("enum") or []
        listed = f" Of: {', '.join(f'`{choice}`' for choice in choices)}." * bool(choices)
        yield f"| `{path}{key}` | {default} | {child['description']}{listed} |"
        if path + key not in REPEATS:
            yield from _rows(child, f"{path}{key}.")


def reference() -> str:
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *_rows(schema(), "")])


if __name__ == "__main__":
    print(reference())
