"""The scores of biomm 0.1.0, and of 0.3.0 for `stacked`. A change needs a changelog entry.

Nothing is adjusted, and stage 2 is a logit, so that no forest reads a processor's rounding errors.
"""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.studies import prepare_splits
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset
from biomm.learners.base import FittedLearner
from biomm.methods import Predictor
from biomm.methods.results import run_method
from biomm.outcomes import OUTCOME_TYPES
from biomm.study.config import resolve_config

REFERENCE = dict(np.load(Path(__file__).with_name("reference_scores.npz")))
VALUES = REFERENCE.pop("values")
LATENT = REFERENCE.pop("latent")[:60]
LABELS = {"binary": (LATENT > 0).astype(float), "continuous": LATENT}
CATEGORIES = Categories.from_mapping({"a": range(12), "b": range(6, 24)})


@pytest.mark.parametrize("key", REFERENCE)
def test_scores_equal_the_reference(key, monkeypatch):
    # The one intended change since 0.1.0 under these settings: unbiased out-of-bag scores.
    monkeypatch.setattr(FittedLearner, "aligns_levels", False)
    outcome_name, design, method, learner = key.split("/")
    config = resolve_config(
        {
            "name": "reference",
            "outcome": {"case": 1},
            "cohorts": {"a": {"geo": "GSE1"}},
            "adjust": {"standardize": False},
            "methods": [method],
            "learners": ["forest" if method == "stacked" else learner],
            "stage1": {"bootstraps": 6, "trees": 10},
            "stage2": {"learner": "logit", "repeats": 2},
            "conventional": {"sizes": [3, 12], "trees": 10, "final_trees": 20, "repeats": 2},
            "cross_validation": {"folds": 3, "repeats": 1},
        }
    )
    matrices = np.hsplit(VALUES, [60]) if design == "holdout" else [VALUES[:, :60]]
    splits = prepare_splits(
        list(map(Dataset.from_matrix, matrices)),
        OUTCOME_TYPES[outcome_name](LABELS[outcome_name]),
        config.adjust,
        config.cross_validation,
        seed=config.seed,
    )
    _, result = run_method(config.predictors[Predictor(method, learner)], splits, CATEGORIES, 1)
    expected = REFERENCE[key]
    np.testing.assert_allclose(result.predictions[-len(expected) :, 0], expected, atol=1e-3)
