"""Declare config sections as frozen dataclasses, and validate them with pydantic.

Declaring a section imports no pydantic, so a stage-1 job can unpickle one cheaply.
"""

import difflib
import json
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, field
from functools import cache
from typing import Any, ClassVar

lazy from pydantic import TypeAdapter, ValidationError

from biomm.utils.errors import InputError, format_examples

IDENTIFIER_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$"

type SchemaNode = dict[str, Any]


class ConfigSection:
    """Base of the config dataclasses. Unknown keys are errors."""

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}


def setting(description: str, default: Any = MISSING, **constraints: Any) -> Any:
    """Declare a config key. A class as `default` is a factory; `constraints` are pydantic's."""
    metadata = {"description": description, **constraints}
    if isinstance(default, type):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def _get_adapter(section_type: Any) -> Any:
    return TypeAdapter(section_type)


@cache
def generate_schema(section_type: Any) -> SchemaNode:
    """Return the JSON schema of `section_type`."""
    return _get_adapter(section_type).json_schema()


def expand_schema_node(node: Mapping[str, Any], schema: SchemaNode) -> SchemaNode:
    """Return `node` with its reference, or its first alternative, merged into it."""
    if "$ref" in node:
        inherited = schema["$defs"][node["$ref"].rpartition("/")[2]]
    elif "anyOf" in node:
        inherited = node["anyOf"][0]
    else:
        return dict(node)
    return expand_schema_node(inherited, schema) | {
        key: value for key, value in node.items() if key not in ("$ref", "anyOf")
    }


def get_schema_node(section_type: Any, path: Iterable[object]) -> SchemaNode:
    """Return the expanded schema node of the key at `path`."""
    schema = generate_schema(section_type)
    node = schema
    for key in path:
        if "properties" in node:
            child = node["properties"][key]
        elif "patternProperties" in node:
            (child,) = node["patternProperties"].values()
        else:
            child = node["additionalProperties"]
        node = expand_schema_node(child, schema)
    return node


def _describe_error(error: Mapping[str, Any], section_type: Any, prefix: str) -> str:
    key = prefix + ".".join(map(str, error["loc"]))
    if error["type"] == "unexpected_keyword_argument":
        *parent, name = error["loc"]
        valid_keys = list(get_schema_node(section_type, parent)["properties"])
        if matches := difflib.get_close_matches(name, valid_keys, 1):
            return f"Unknown config key {key!r}. Did you mean {matches[0]!r}?"
        return f"Unknown config key {key!r}. Valid keys: {format_examples(valid_keys, 30)}."
    if error["type"] == "missing":
        return f"{key} is required."
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}".removeprefix(": ")
    return f"{key}: {error['msg']}, got {error['input']!r:.80}."


def _parse_float(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value


def _serialize_value(value: Any) -> Any:
    """Convert NumPy values to builtins, mappings to dicts, and dates and paths to text."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def convert_to_json(raw_config: Any) -> Any:
    """Return a deep copy of `raw_config` that holds only JSON types, with 5.0 as 5."""
    return json.loads(json.dumps(raw_config, default=_serialize_value), parse_float=_parse_float)


def build_config_error(messages: Iterable[str], source: str) -> InputError:
    """Return one error that lists `messages`."""
    return InputError("\n  ".join([f"Invalid configuration in {source}:", *sorted(set(messages))]))


def validate_config[Section](
    section_type: type[Section], raw_config: Mapping[str, Any], source: str, prefix: str = ""
) -> Section:
    """Build a `section_type` from `raw_config`. Errors name `source`, and `prefix` plus the key."""
    try:
        text = json.dumps(convert_to_json(raw_config))
        return _get_adapter(section_type).validate_json(text, strict=True)  # type: ignore[arg-type]
    except ValidationError as error:
        messages = [_describe_error(entry, section_type, prefix) for entry in error.errors()]
        raise build_config_error(messages, source) from None
