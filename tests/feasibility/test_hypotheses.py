from itertools import product
from math import comb, log

import numpy as np
import pytest

from biomm.feasibility.hypotheses import build_conjunction_class, build_tree_class


def test_build_conjunction_class_matches_enumeration():
    conjunctions = [
        signs for signs in product((0, 1, -1), repeat=6) if np.count_nonzero(signs) == 2
    ]
    assert build_conjunction_class(6, 2).log_size == pytest.approx(log(len(conjunctions)))


def test_build_tree_class_matches_paper():
    hypotheses = build_tree_class(50, node_count=3, class_count=3)
    assert hypotheses.log_size == pytest.approx(log(3240 * comb(50, 3)))
