"""Identify an Illumina methylation array from a matrix's probe IDs, without its manifest."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import as_file, files
from typing import Literal

import numpy as np

from biomm.data.scales import is_methylation
from biomm.io.feature_ids import SUFFIXED_PROBE, normalize_id
from biomm.utils.files import read_arrays

type ArrayName = Literal["450k", "epic", "epic_v2", "msa"]

SKETCH_FILE = "array_sketches.npz"  # written by benchmarks/array_sketches.py
SKETCH_STRIDE = 8  # a sketch has the cg probes whose number is a multiple of this
CG_PROBE = re.compile(r"cg(\d+)")
MIN_450K_OVERLAP = 0.9  # EPIC v1 has 0.52
MIN_EPIC_V2_OVERLAP = 0.97  # EPIC v1 has about 0.83
MIN_KNOWN_OVERLAP = 0.05
MSA_ID_LENGTH = 11  # only the MSA has sites with nine digits


def build_sketch(sites: Iterable[str]) -> np.ndarray:
    """Return the sorted numbers of a fixed subset of `sites`, divided by `SKETCH_STRIDE`."""
    numbers = np.unique([int(match[1]) for match in map(CG_PROBE.fullmatch, sites) if match])
    return numbers[numbers % SKETCH_STRIDE == 0].astype(np.int64) // SKETCH_STRIDE


def read_sketches() -> dict[str, np.ndarray]:
    """Return the sketches of the 450K and of EPIC v2, which are stored as differences."""
    with as_file(files("biomm.data") / SKETCH_FILE) as path:
        return {name: steps.cumsum(dtype=np.int64) for name, steps in read_arrays(path).items()}


def detect_array(features: Sequence[str]) -> ArrayName | None:
    """Return the array whose manifest covers `features`, or None if most are not probes."""
    if not is_methylation(features):
        return None
    sites = list(map(normalize_id, features))
    if any(len(site) == MSA_ID_LENGTH and CG_PROBE.fullmatch(site) for site in sites):
        return "msa"
    sketch = build_sketch(sites)
    overlaps = {
        name: np.isin(sketch, reference).sum() / max(len(sketch), 1)
        for name, reference in read_sketches().items()
    }
    is_known = max(overlaps.values()) >= MIN_KNOWN_OVERLAP
    is_epic_v2 = overlaps["epic_v2"] >= MIN_EPIC_V2_OVERLAP
    if any(map(SUFFIXED_PROBE.fullmatch, features)):
        return "epic_v2" if is_epic_v2 or not is_known else "msa"
    if overlaps["450k"] >= MIN_450K_OVERLAP or not is_known:
        return "450k"
    return "epic_v2" if is_epic_v2 else "epic"
