"""Find the genome build that a file of positions or genes declares."""

import re
from pathlib import Path

import pandas as pd

from biomm.io.tables import find_column

BUILD_COLUMNS = ("Genome_Build", "build", "genome", "assembly")
BUILD_NAME = re.compile(r"(?<![a-z])(?:hg|grch|grcm|ncbi|mm)\d\d?(?!\d)")
BUILD_NUMBER = re.compile(r"(?:b|build )?(3[678])(?:\.p?\d+)?")
BUILD_ALIASES = {
    "ncbi36": "hg18",
    "grch36": "hg18",
    "ncbi37": "hg19",
    "grch37": "hg19",
    "grch38": "hg38",
    "grcm38": "mm10",
    "grcm39": "mm39",
}


def find_build_name(text: str) -> str | None:
    """Return UCSC's name of the build that `text` mentions, unless it mentions several."""
    builds = {BUILD_ALIASES.get(name, name) for name in BUILD_NAME.findall(text.lower())}
    return builds.pop() if len(builds) == 1 else None


def normalize_build(value: object) -> str | None:
    """Return UCSC's name for a value such as 37, b37, GRCh37.p13 or hg19."""
    number = BUILD_NUMBER.fullmatch(str(value).lower())
    return find_build_name(f"grch{number[1]}" if number else str(value))


def get_declared_build(table: pd.DataFrame, position_column: object = "") -> str | None:
    """Return the build in the name of `position_column`, or else in a build column."""
    column = find_column(table.columns, *BUILD_COLUMNS)
    most_frequent = next(iter(table[column].mode()), None) if column else None
    return find_build_name(str(position_column)) or normalize_build(most_frequent)


def get_build(table: pd.DataFrame) -> str | None:
    """Return the build that positions or genes declare, or else the one in their file's name."""
    declared_build = normalize_build(table.attrs.get("build"))
    return declared_build or find_build_name(Path(table.attrs["source"]).name)
