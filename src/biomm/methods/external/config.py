"""The config section of one entry of `external_scores`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from biomm.utils.config import ConfigSection, setting
from biomm.utils.files import StrPath

type Link = Literal["identity", "logit", "cloglog", "horvath"]
type TableScale = Literal["betas", "m_values", "percentages", "standardized", "unchanged"]


@dataclass(frozen=True)
class ExternalScoreConfig(ConfigSection):
    weights: str = setting(
        "A table of features and coefficients, such as `CpGmarker,CoefficientTraining`.",
        min_length=1,
    )
    column: str | None = setting("The column of coefficients, if it is not recognized.", None)
    intercept: float | None = setting(
        "Replaces the table's `intercept` row.", None, allow_inf_nan=False
    )
    means: str | None = setting(
        "A table of features and the values that replace missing ones. By default the column "
        "`mean` or `medianByCpG` of `weights`, or the means of `biomm export`.",
        None,
    )
    link: Link | None = setting(
        "What the weighted sum is: the prediction itself, log-odds, a log cumulative hazard, or "
        "Horvath's transformed age. It is known for Horvath's table and for those of "
        "`biomm export`, and is identity for any other table with an intercept.",
        None,
    )
    scale: TableScale | None = setting(
        "The values that the coefficients multiply. standardized means z-scores within each "
        "cohort. By default betas for probes, and otherwise unchanged.",
        None,
    )
    reverse: bool = setting("A lower score means a case, a higher value or a higher risk.", False)
    recalibrate: bool = setting(
        "Fit an intercept and a slope in training even if the score predicts the outcome as "
        "published.",
        False,
    )
    min_coverage: float = setting(
        "The fraction of the absolute weight that a cohort's median sample must have.",
        0.8,
        gt=0,
        le=1,
    )


def get_companion_path(path: StrPath, suffix: str) -> Path:
    """Return weights.<suffix> for weights.csv or weights.csv.gz."""
    return Path(str(path).removesuffix(".gz")).with_suffix(f".{suffix}")


def get_companion_paths(path: StrPath) -> dict[str, Path]:
    """Return the files that `biomm export` writes beside the weight table `path`."""
    return {
        "means": get_companion_path(path, "means.csv"),
        "metadata": get_companion_path(path, "metadata.json"),
    }
