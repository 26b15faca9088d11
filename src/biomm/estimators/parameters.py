"""Validate the parameters of the Python API as the workflow validates its config."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from biomm.learners import LearnerName
from biomm.learners.adapter import SklearnLearner
from biomm.learners.base import Learner
from biomm.methods.base import Method
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.method import DEFAULT_MEMORY_BUDGET, BioMM
from biomm.outcomes.base import Outcome
from biomm.utils.config import ConfigSection, build_config_error, setting, validate_config

BYTES_PER_MEGABYTE = 2**20
DEFAULT_MEMORY_BUDGET_MB = DEFAULT_MEMORY_BUDGET // BYTES_PER_MEGABYTE


@dataclass(frozen=True)
class BioMMParameters(ConfigSection):
    learner: LearnerName = setting("The stage-1 learner.", "forest")
    stage1: Stage1Config = setting("As the config's section.", Stage1Config)
    stage2: Stage2Config = setting("As the config's section.", Stage2Config)
    memory_budget_mb: float = setting("Of the stage-1 models.", DEFAULT_MEMORY_BUDGET_MB, ge=0)
    n_jobs: int | None = setting("Threads, as in joblib.", None)


def _extract_estimator(raw_section: dict[str, Any]) -> Learner | None:
    """Remove the section's `learner` if it is a scikit-learn estimator, and wrap a copy of it."""
    if not hasattr(raw_section.get("learner"), "fit"):
        return None
    return SklearnLearner(clone(raw_section.pop("learner")))


def build_biomm_method(raw_parameters: Mapping[str, Any], source: str) -> BioMM:
    """Validate `raw_parameters`, the fields of BioMMParameters. Learners may be estimators."""
    raw_config = {**raw_parameters, "stage2": dict(raw_parameters.get("stage2", {}))}
    stage1_estimator = _extract_estimator(raw_config)
    stage2_estimator: Any = _extract_estimator(raw_config["stage2"])
    parameters = validate_config(BioMMParameters, raw_config, source)
    return BioMM(
        stage1_estimator or parameters.learner,
        parameters.stage1,
        replace(parameters.stage2, learner=stage2_estimator or parameters.stage2.learner),
        memory_budget=parameters.memory_budget_mb * BYTES_PER_MEGABYTE,
        job_count=parameters.n_jobs,
    )


def check_conflicts(method: Method, outcome_type: type[Outcome], source: str) -> None:
    if conflicts := list(method.find_conflicts(outcome_type)):
        raise build_config_error(conflicts, source)
