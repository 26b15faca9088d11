"""The whole config of a study: its sections, their inheritance, and conflicts between them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, make_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from biomm.data import MAIN_LAYER
from biomm.data.config import AnnotationConfig, CohortConfig, LayerConfig, MissingConfig
from biomm.evaluation.config import EvaluationConfig
from biomm.feasibility.config import FeasibilityConfig
from biomm.io.download.config import RetryPolicy, SourceConfig
from biomm.learners import LearnerName
from biomm.methods import METHODS, Predictor, get_method_type
from biomm.methods.base import Method
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.external.config import ExternalScoreConfig
from biomm.methods.random_sets import CompetitiveConfig
from biomm.outcomes import get_outcome_type
from biomm.outcomes.base import Outcome
from biomm.outcomes.config import OutcomeConfig
from biomm.preprocessing.config import AdjustmentConfig, CrossValidationConfig
from biomm.report.config import ReportConfig
from biomm.simulation.config import SimulationConfig
from biomm.utils.config import (
    IDENTIFIER_PATTERN,
    ConfigSection,
    build_config_error,
    convert_to_json,
    setting,
    validate_config,
)
from biomm.utils.errors import InputError, format_examples

LAYER_SPECIFIC_KEYS = ("positions", "feature_genes", "feature_priors", "exclude", "flagged")

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[*(name for name, entry in METHODS.items() if not entry.uses_covariates)]


@dataclass(frozen=True, kw_only=True)
class _DataSections(ConfigSection):
    name: str = setting("Results go to `results/<name>/`.", pattern=IDENTIFIER_PATTERN)
    seed: int = setting("One seed for the whole study.", 1)
    outcome: OutcomeConfig = setting("What to predict.")
    train: str | tuple[str, ...] | None = setting(
        "The training cohort, or a list of cohorts to pool; every other is a test cohort. Without "
        "a test cohort, the study is cross-validated. With one cohort it may be omitted.",
        None,
    )
    cohorts: dict[str, CohortConfig] = setting(
        "Each cohort has `matrix` and `samples`, or `geo`.", min_length=1
    )
    layers: dict[str, LayerConfig] = setting(
        "Further data types on the same samples, by name. Each adds its own categories to stage 2.",
        dict,
    )
    annotation: AnnotationConfig = setting(
        "How features map to categories. With `gene_sets` alone, features are matched to set "
        "members by name.",
        AnnotationConfig,
    )
    missing: MissingConfig = setting(
        "Other missing values are imputed with the feature's mean in the cohort.", MissingConfig
    )
    adjust: AdjustmentConfig = setting("What is regressed out of the features.", AdjustmentConfig)
    batches: tuple[str, ...] = setting(
        "Sample columns for the batch check. The chip of a Sentrix ID is always checked.", ()
    )
    group: str | None = setting(
        "The column, such as subject or family, whose samples stay together in every fold and "
        "bootstrap. Near-duplicate samples always do.",
        None,
    )
    methods: tuple[MethodName, ...] = setting(
        "`covariates` and `combined` are added whenever there are covariates, and `external` "
        "whenever there are `external_scores`. An empty list evaluates those alone.",
        ("biomm", "stacked"),
    )
    external_scores: dict[str, ExternalScoreConfig] = setting(
        "Published weight tables, by ID. Each is evaluated as the method `external`. A path "
        "stands for `{weights: <path>}`.",
        dict,
    )
    primary_method: MethodName | None = setting(
        "The method, with the first of `learners`, that the report's summary and `combined` use. "
        "By default the first of stacked, biomm and conventional that runs.",
        None,
    )
    learners: tuple[LearnerName, ...] = setting(
        "Of stage 1 and the conventional arm. pca and sparse_pca are for stage 1 only.",
        ("forest",),
        min_length=1,
    )


if TYPE_CHECKING:

    class _MethodSections(_DataSections):
        stage1: Stage1Config
        stage2: Stage2Config

else:
    _MethodSections = make_dataclass(
        "_MethodSections",
        [
            (key, section_type, setting(description, section_type))
            for method_type in map(get_method_type, METHODS)
            for key, (section_type, description) in method_type.config_sections.items()
        ],
        bases=(_DataSections,),
        frozen=True,
        kw_only=True,
    )


@dataclass(frozen=True, kw_only=True)
class StudyConfig(_MethodSections):
    """A biomm study. Paths are relative to the directory in which the workflow runs."""

    cross_validation: CrossValidationConfig = setting(
        "For a study without a test cohort, or with several training cohorts.",
        CrossValidationConfig,
    )
    evaluate: EvaluationConfig = setting("The audit.", EvaluationConfig)
    competitive: CompetitiveConfig = setting(
        "The real gene sets against random ones of the same sizes.", CompetitiveConfig
    )
    feasibility: FeasibilityConfig = setting(
        "The assumptions of the sample-size bounds, and the learning curve.", FeasibilityConfig
    )
    report: ReportConfig = setting("The wording of the report.", ReportConfig)
    mirror: str | None = setting(
        "A directory or base URL in which each download is first looked up by its file name.", None
    )
    resources: str = setting("The directory for downloads. Studies may share it.", "resources")
    sources: dict[str, SourceConfig] = setting(
        "Replace or add entries of the table of downloads. Any file setting may be "
        "`source:<name>`.",
        dict,
    )
    download: RetryPolicy = setting("The retry policy of downloads.", RetryPolicy)
    simulate: SimulationConfig | None = setting(
        "Write a simulated study into the `mirror` directory first, as the demo does.", None
    )

    @property
    def training_cohorts(self) -> tuple[str, ...]:
        """`train` as a tuple. The first is the reference for scales and for the saved model."""
        return (self.train,) if isinstance(self.train, str) else self.train or ()

    @property
    def has_training(self) -> bool:
        """False in a study of external scores alone that names no training cohort."""
        return bool(self.train) or not set(self.methods) <= {"external"}

    @property
    def outcome_type(self) -> type[Outcome]:
        return get_outcome_type(next(iter(self.cohorts.values())).outcome)

    @cached_property
    def predictors(self) -> dict[Predictor, Method]:
        """Every method and learner that the study evaluates."""
        return {
            Predictor(name, learner): method
            for name, entry in METHODS.items()
            if name in (*self.methods, "external") or (entry.uses_covariates and self.has_training)
            for learner, method in get_method_type(name).create_variants(self).items()
        }

    @property
    def primary_predictor(self) -> Predictor:
        """The one that the report's summary is about. It never depends on a result."""
        candidates = [key for key in self.predictors if self.primary_method in (None, key.method)]
        return min(candidates, key=lambda predictor: METHODS[predictor.method].priority)

    def to_dict(self) -> dict[str, Any]:
        return convert_to_json(asdict(self))


def _find_cohort_conflicts(config: StudyConfig, name: str) -> Iterator[str]:
    cohort = config.cohorts[name]
    if not cohort.geo and not (cohort.matrix and cohort.samples):
        yield f"cohorts.{name} needs `matrix` and `samples`, or `geo`."
    if cohort.supplement and (cohort.matrix or not cohort.geo):
        yield f"cohorts.{name}.supplement requires `geo`, and excludes `matrix`."
    for column in cohort.outcome.columns:
        if column.lower() in map(str.lower, config.adjust.covariates):
            yield f"The outcome {column!r} cannot be a covariate too."
    if cohort.outcome.horizon is not None and not cohort.outcome.time:
        yield "outcome.horizon requires outcome.time."
    try:
        re.compile(cohort.sample_pattern or "")
    except re.PatternError as error:
        yield f"cohorts.{name}.sample_pattern is not a regular expression: {error}."


def _find_name_conflicts(config: StudyConfig) -> Iterator[str]:
    for key in ("cohorts", "layers", "sources", "external_scores"):
        for name in getattr(config, key):
            if not re.fullmatch(IDENTIFIER_PATTERN, name) or (key, name) == ("layers", MAIN_LAYER):
                yield f"{key}: {name!r} is reserved, or does not match {IDENTIFIER_PATTERN}."
    lists = {
        "train": config.training_cohorts,
        "methods": config.methods,
        "learners": config.learners,
        "batches": config.batches,
        "adjust.covariates": config.adjust.covariates,
        "evaluate.subsets": config.evaluate.subsets,
    }
    for key, names in lists.items():
        if duplicates := [name for name, count in Counter(names).items() if count > 1]:
            yield f"{key} lists {format_examples(duplicates)} more than once."


def _find_method_conflicts(config: StudyConfig) -> Iterator[str]:
    try:
        outcome_types = {get_outcome_type(cohort.outcome) for cohort in config.cohorts.values()}
    except InputError as error:
        yield str(error)
        return
    if len(outcome_types) > 1:
        yield "All cohorts must have the same type of outcome: see their `outcome` keys."
    if set(config.methods) <= {"external"} and not config.external_scores:
        yield "`methods` needs a method to train, unless there are `external_scores`."
    elif all(METHODS[predictor.method].uses_covariates for predictor in config.predictors):
        yield f"None of the learners {format_examples(config.learners)} applies to the methods."
    if config.primary_method not in (None, *(predictor.method for predictor in config.predictors)):
        yield f"primary_method is {config.primary_method!r}, which must be one of `methods`."
    for method in config.predictors.values():
        for outcome_type in outcome_types:
            yield from method.find_conflicts(outcome_type)


def _find_training_conflicts(config: StudyConfig) -> Iterator[str]:
    names = config.training_cohorts
    cohort_names = format_examples(config.cohorts)
    for name in names or [None] * config.has_training:
        if name not in config.cohorts:
            yield f"`train` is {name!r}, and must be one of the cohorts: {cohort_names}."
    if len(names) < 2 and config.cross_validation.leave_cohort_out:
        yield "cross_validation.leave_cohort_out needs a list of two or more cohorts in `train`."
    if len(names) > 1 and not config.adjust.standardize:
        yield "Pooling the cohorts of `train` needs adjust.standardize, which gives them one scale."


def _find_conflicts(config: StudyConfig) -> Iterator[str]:
    cohort_names = format_examples(config.cohorts)
    yield from _find_training_conflicts(config)
    for name in config.cohorts:
        yield from _find_cohort_conflicts(config, name)
    for name, layer in config.layers.items():
        if layer.matrices.keys() != config.cohorts.keys():
            yield f"layers.{name}.matrices needs one file for each of {cohort_names}."
    for annotation in [config.annotation, *(layer.annotation for layer in config.layers.values())]:
        if annotation.positions and not (annotation.genes or annotation.feature_genes):
            yield "annotation.positions needs annotation.genes, to locate the genes."
        if annotation.feature_priors and "stacked" not in config.methods:
            yield "annotation.feature_priors needs `stacked` among the `methods`."
        if annotation.min_genes > annotation.max_genes:
            yield "annotation.min_genes is greater than annotation.max_genes."
    if config.simulate and not config.mirror:
        yield "`simulate` needs a `mirror` directory to write to."
    yield from _find_name_conflicts(config)
    yield from _find_method_conflicts(config)


def _apply_inheritance(raw_config: Mapping[str, Any]) -> dict[str, Any]:
    """Copy the top-level `outcome` into the cohorts, and `annotation` into the layers."""
    merged = convert_to_json(raw_config)
    cohorts = merged["cohorts"]
    for cohort in cohorts.values():
        cohort["outcome"] = merged["outcome"] | (cohort.get("outcome") or {})
    annotation = merged.get("annotation", {})
    inherited = {key: value for key, value in annotation.items() if key not in LAYER_SPECIFIC_KEYS}
    for layer in merged.get("layers", {}).values():
        layer["annotation"] = inherited | layer.get("annotation", {})
    if len(cohorts) == 1 and set(merged.get("methods", METHODS)) <= {"external"}:
        merged["train"] = None  # an external score needs no cross-validation
    elif len(cohorts) == 1 and merged.get("train") is None:
        (merged["train"],) = cohorts
    return merged


def _expand_score_paths(raw_config: Mapping[str, Any]) -> Mapping[str, Any]:
    scores = raw_config.get("external_scores")
    if not isinstance(scores, Mapping):
        return raw_config
    sections = {
        name: {"weights": value} if isinstance(value, str) else value
        for name, value in scores.items()
    }
    return {**raw_config, "external_scores": sections}


def resolve_config(raw_config: Mapping[str, Any], source: str = "the config") -> StudyConfig:
    """Validate `raw_config`, and fill in defaults and inherited keys. Errors name `source`."""
    raw_config = _expand_score_paths(raw_config)
    validate_config(StudyConfig, raw_config, source)  # first, so that each error is reported once
    config = validate_config(StudyConfig, _apply_inheritance(raw_config), source)
    if conflicts := list(_find_conflicts(config)):
        raise build_config_error(conflicts, source)
    return config
