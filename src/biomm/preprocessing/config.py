"""The config sections `adjust` and `cross_validation`."""

from dataclasses import dataclass
from typing import Literal

from biomm.utils.config import ConfigSection, setting


@dataclass(frozen=True)
class AdjustmentConfig(ConfigSection):
    covariates: tuple[str, ...] = setting(
        "Sample columns, and `estimated_smoking` or `estimated_cells`, which are computed from "
        "blood methylation.",
        (),
    )
    categorical: tuple[str, ...] = setting(
        "Numeric covariates to treat as categorical. Text, batches and the group always are.", ()
    )
    missing_age: Literal["auto", "clock", "mean"] = setting(
        "How a missing `age` is imputed. auto uses Horvath's clock if any covariate is estimated, "
        "or the study has GEO cohorts and positions.",
        "auto",
    )
    pcs: int = setting("Principal components to regress out as well.", 0, ge=0)
    standardize: bool = setting("Scale each feature's residuals to unit variance.", True)
    keep_level: bool = setting(
        "Restore a test cohort's mean difference from the training cohort, as far as it can be "
        "told from a platform shift. If false, each cohort is centered.",
        True,
    )
    balance: bool = setting(
        "Train with overlap weights, which balance the covariates between cases and controls.", True
    )


@dataclass(frozen=True)
class CrossValidationConfig(ConfigSection):
    folds: int = setting("Folds.", 5, ge=2)
    repeats: int = setting("Repetitions, each with new folds.", 2, ge=1)
    refits: int = setting(
        "Refit the whole study on this many permutations of the outcome, for a p-value. Each "
        "costs as much as the study.",
        0,
        ge=0,
    )
    leave_cohort_out: bool = setting(
        "Instead of folds, hold out each cohort of `train` in turn, as if it were a test cohort.",
        False,
    )
