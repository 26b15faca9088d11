"""Random number generators keyed by the computation, so that scheduling changes no result."""

import hashlib
import json
from typing import NamedTuple

import numpy as np


def create_rng(seed: int, *labels: object) -> np.random.Generator:
    """Return the generator of `seed` and `labels`. Changing a label changes published scores."""
    digest = hashlib.sha256(json.dumps([int(seed), *map(str, labels)]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


class SeedKey(NamedTuple):
    """The study's seed, and the label of the split that is being fitted."""

    seed: int
    split_label: str = ""

    def create_rng(self, *labels: object) -> np.random.Generator:
        return create_rng(self.seed, *labels, self.split_label)
