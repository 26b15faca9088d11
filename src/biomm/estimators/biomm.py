"""BioMM as scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from biomm.estimators.base import MethodEstimator
from biomm.estimators.docstrings import (
    CLASSES_ATTRIBUTE,
    COMMON_ATTRIBUTES,
    COMMON_PARAMETERS,
    FIT_PARAMETERS,
    GROUP_PARAMETER,
)
from biomm.estimators.outcomes import Classifier, Regressor
from biomm.estimators.parameters import DEFAULT_MEMORY_BUDGET_MB, build_biomm_method
from biomm.methods.biomm.config import Stage1Config
from biomm.methods.biomm.method import BioMM, BioMMModel
from biomm.methods.final import normalize_importances

_SECTIONS = f"""\
Parameters
----------
{GROUP_PARAMETER}
learner : str or estimator
    The stage-1 learner: a name from the config's `learners`, or any scikit-learn estimator.
bootstraps, trees, folds, repeats : int
    As the config's `stage1`.
resampling : {{"bootstrap", "cross_validation"}}
    As `stage1.resampling`.
filter : mapping, optional
    As `stage1.filter`, such as `{{"top": 50}}`.
stage2_learner : str or estimator
    The name of a supervised learner, or any scikit-learn estimator.
stage2_trees, stage2_repeats : int
    As the config's `stage2`.
stage2_filter : mapping, optional
    As `stage2.filter`.
memory_budget_mb : float
    The memory for fitted stage-1 models, in MiB. Past it, the estimator keeps a copy of the
    training matrix instead, and `predict` refits the remaining groups with identical scores.
n_jobs : int, optional
    Threads over the groups, as in joblib. It changes no score.
{COMMON_PARAMETERS}

Attributes
----------
oob_scores_ : ndarray of shape (sample_count, group_count)
    The out-of-bag stage-1 scores of the training samples.
group_merit_ : ndarray of shape (group_count,)
    The out-of-bag AUC, or correlation, of each of `groups_`.
group_importances_ : ndarray of shape (group_count,)
    The importance of each of `groups_` in stage 2.
{COMMON_ATTRIBUTES}"""


class _BioMMEstimator(MethodEstimator):
    def __init__(
        self,
        groups: Mapping[Any, Iterable[Any]] | None = None,
        learner: Any = "forest",
        bootstraps: int = Stage1Config.bootstraps,
        *,
        trees: int = Stage1Config.trees,
        resampling: str = "bootstrap",
        folds: int = 10,
        repeats: int = 1,
        filter: Mapping[str, Any] | None = None,
        stage2_learner: Any = "forest",
        stage2_trees: int = 500,
        stage2_repeats: int = 20,
        stage2_filter: Mapping[str, Any] | None = None,
        memory_budget_mb: float = DEFAULT_MEMORY_BUDGET_MB,
        n_jobs: int | None = None,
        ignore_unmeasured: bool = False,
        random_state: Any = None,
    ) -> None:
        self.groups = groups
        self.learner = learner
        self.bootstraps = bootstraps
        self.trees = trees
        self.resampling = resampling
        self.folds = folds
        self.repeats = repeats
        self.filter = filter
        self.stage2_learner = stage2_learner
        self.stage2_trees = stage2_trees
        self.stage2_repeats = stage2_repeats
        self.stage2_filter = stage2_filter
        self.memory_budget_mb = memory_budget_mb
        self.n_jobs = n_jobs
        self.ignore_unmeasured = ignore_unmeasured
        self.random_state = random_state

    def _build_method(self) -> BioMM:
        raw_parameters = {
            "learner": self.learner,
            "stage1": {
                "bootstraps": self.bootstraps,
                "trees": self.trees,
                "resampling": self.resampling,
                "folds": self.folds,
                "repeats": self.repeats,
                "filter": self.filter,
            },
            "stage2": {
                "learner": self.stage2_learner,
                "trees": self.stage2_trees,
                "repeats": self.stage2_repeats,
                "filter": self.stage2_filter,
            },
            "memory_budget_mb": self.memory_budget_mb,
            "n_jobs": self.n_jobs,
        }
        return build_biomm_method(raw_parameters, type(self).__name__)

    def _compute_row_importances(self, output: BioMMModel) -> np.ndarray:
        """Sum, over a feature's groups, its importance in the group times the group's."""
        diagnostics = output.diagnostics
        categories = self._categories
        group_weights = np.repeat(diagnostics.category_importances, categories.sizes)
        member_importances = group_weights * diagnostics.feature_importances
        return normalize_importances(
            np.bincount(categories.members, member_importances, len(self._column_order))
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_groups: Any = None) -> Self:
        return self._fit(X, y, sample_weight, sample_groups)

    fit.__doc__ = f"""\
Validate the parameters, and fit both stages.

Parameters
----------
{FIT_PARAMETERS}

Returns
-------
self"""


class BioMMClassifier(Classifier, _BioMMEstimator):
    __doc__ = f"""\
BioMM for classes: a model for each group of columns, then a model of their scores.

{_SECTIONS}
{CLASSES_ATTRIBUTE}"""


class BioMMRegressor(Regressor, _BioMMEstimator):
    __doc__ = f"""\
BioMM for a continuous outcome: a model for each group of columns, then a model of their scores.

{_SECTIONS}"""
