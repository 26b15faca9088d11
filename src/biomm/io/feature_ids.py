"""Normalize feature and gene IDs, in matrices, lists, manifests, gene tables and gene sets."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

import pandas as pd

type IdType = Literal["probe", "variant", "ensembl", "integer", "name"]

PROBE_PATTERN = r"cg\d{8,9}|ch\.\w{1,2}\.\d+[FR]"
PROBE_SUFFIX_PATTERN = r"_[TB][CO]\d{2,}"  # EPIC v2 and MSA: strand, chemistry and replicate
SUFFIXED_PROBE = re.compile(rf"(cg\d+|ch\.[\w.]+|rs\d+|nv-\S+){PROBE_SUFFIX_PATTERN}")
# The groups of a match, joined, are the normalized ID.
DECORATED_ID = re.compile(
    rf"{SUFFIXED_PROBE.pattern}"
    r"|(ENS[A-Z]*[GTP]\d+)\.\d+(?:_\d+)?(_PAR_Y)?"
    r"|([NX][MRP]_\d+)\.\d+"
    r"|(\d+)[.,]0"
)
ID_SEPARATOR = re.compile(r"\s*(?:///|;)\s*")
PLACEHOLDER_ID = "---"  # Affymetrix's missing gene
ID_PATTERNS: dict[IdType, re.Pattern[str]] = {
    "probe": re.compile(PROBE_PATTERN),
    "variant": re.compile(r"rs\d+|nv-\S+"),
    "ensembl": re.compile(r"ENS[A-Z]*[GTP]\d+(_PAR_Y)?"),
    "integer": re.compile(r"\d+"),
}


def normalize_id(name: str) -> str:
    """Remove whitespace, a probe suffix, an Ensembl or RefSeq version, or the .0 of an integer."""
    name = unicodedata.normalize("NFC", name.strip())
    match = DECORATED_ID.fullmatch(name)
    return "".join(match.groups("")) if match else name


def normalize_ids(names: pd.Series) -> pd.Series:
    """Apply `normalize_id`, and keep missing values missing."""
    return names.map(normalize_id, na_action="ignore").astype("string")


def split_ids(field: str) -> list[str]:
    """Return the normalized IDs of a field such as `A /// B` or `A;B`."""
    names = map(normalize_id, ID_SEPARATOR.split(field))
    return [name for name in names if name not in ("", PLACEHOLDER_ID)]


def get_id_type(name: str) -> IdType:
    """Return the type of a normalized ID. A gene symbol is a "name"."""
    return next((key for key, pattern in ID_PATTERNS.items() if pattern.fullmatch(name)), "name")


def get_majority_id_type(names: Iterable[str]) -> IdType | None:
    """Return the type that more than half of the normalized `names` have, if there is one."""
    fractions = pd.Series(list(map(get_id_type, names))).value_counts(normalize=True)
    return next(iter(fractions.index[fractions > 0.5]), None)
