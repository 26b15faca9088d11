"""The config sections `stage1` and `stage2`."""

from dataclasses import dataclass
from typing import Literal

from biomm.learners import SupervisedLearnerName
from biomm.learners.config import FilterConfig
from biomm.utils.config import ConfigSection, setting


@dataclass(frozen=True)
class Stage1Config(ConfigSection):
    bootstraps: int = setting(
        "Bootstraps of each category. More are drawn if a sample was never out of bag.", 100, ge=1
    )
    trees: int = setting("Trees in each bootstrap's forest. The paper has 100.", 10, ge=1)
    categories_per_job: int = setting(
        "Increase it for small categories or a busy cluster. It changes no score.", 1, ge=1
    )
    resampling: Literal["bootstrap", "cross_validation"] = setting(
        "How training samples are held out to be scored.", "bootstrap"
    )
    folds: int = setting("Folds, for cross_validation.", 10, ge=2)
    repeats: int = setting("Repetitions, for cross_validation.", 1, ge=1)
    filter: FilterConfig | None = setting("A feature filter, fitted inside each resample.", None)

    @property
    def resample_count(self) -> int:
        return self.bootstraps if self.resampling == "bootstrap" else self.folds * self.repeats


@dataclass(frozen=True)
class Stage2Config(ConfigSection):
    learner: SupervisedLearnerName = setting("The stage-2 learner.", "forest")
    trees: int = setting("Trees in its forest.", 500, ge=1)
    repeats: int = setting("Fits whose scores are averaged.", 20, ge=1)
    filter: FilterConfig | None = setting(
        "As `stage1.filter`, applied to the categories that correlate positively.", None
    )
