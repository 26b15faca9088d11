"""Predict a phenotype from omics data through biological pathways."""

# Lazy, because thousands of stage-1 jobs import this package and need none of these.
from biomm.utils.version import VERSION
lazy from biomm.estimators.adjuster import CovariateAdjuster
lazy from biomm.estimators.biomm import BioMMClassifier, BioMMRegressor
lazy from biomm.estimators.category import score_category
lazy from biomm.estimators.saved import SavedModel, load_model
lazy from biomm.estimators.stacked import StackedClassifier, StackedRegressor, StackedSurvival
lazy from biomm.utils.errors import InputError

__version__ = VERSION
__all__ = [
    "BioMMClassifier",
    "BioMMRegressor",
    "CovariateAdjuster",
    "InputError",
    "SavedModel",
    "StackedClassifier",
    "StackedRegressor",
    "StackedSurvival",
    "load_model",
    "score_category",
]
