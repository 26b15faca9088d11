"""Detect principal components that carry the outcome, which regressing them out removes."""

import numpy as np

from biomm.outcomes.base import Outcome
from biomm.stats.regression import LeastSquares, fit_whitening
from biomm.stats.sign_flips import draw_signs
from biomm.utils.logging import logger
from biomm.utils.qc_log import QcLog
from biomm.utils.rng import create_rng

FALSE_ALARM_RATE = 0.01
PERMUTATION_COUNT = 1999
MIN_RELATIVE_NORM = 1e-6  # a smaller residual is rounding error


def _compute_unit_residuals(values: np.ndarray, regression: LeastSquares) -> np.ndarray:
    """Return each row's residuals with norm 1, or zeros if `regression` explains the row."""
    centered = values - values.mean(axis=-1, keepdims=True)
    residuals = regression.compute_residuals(centered)
    norms = np.linalg.norm(residuals, axis=-1, keepdims=True)
    norms[norms <= MIN_RELATIVE_NORM * np.linalg.norm(centered, axis=-1, keepdims=True)] = np.inf
    return residuals / norms


def log_outcome_components(
    design: np.ndarray,
    covariate_column_count: int,
    outcome: Outcome,
    sample_groups: np.ndarray | None,
    qc_log: QcLog,
) -> None:
    """Record and warn if `outcome` is associated with the components, given the covariates.

    Two permutation tests share FALSE_ALARM_RATE: of the strongest component, and of all together.

    Parameters
    ----------
    design : ndarray of shape (sample_count, column_count)
        Of the training samples: the covariate columns, followed by the components.
    covariate_column_count : int
    outcome : Outcome
    sample_groups : ndarray of shape (sample_count,) or None
    qc_log : QcLog
    """
    covariates, components = np.hsplit(design.astype(float), [covariate_column_count])
    if not components.size:
        return
    regression = LeastSquares.fit(covariates)
    components = _compute_unit_residuals(components.T, regression).T
    residuals = _compute_unit_residuals(outcome.compute_targets().T, regression)
    signs = draw_signs(len(outcome), PERMUTATION_COUNT, create_rng(0, "components"), sample_groups)
    targets = _compute_unit_residuals(signs * residuals[:, None], regression)

    # Partial R², of permutations x components and of permutations, for the best output.
    single_shares = np.square(targets @ components).max(axis=0)
    basis = components @ fit_whitening(components)[1]
    joint_shares = np.square(targets @ basis).sum(axis=-1).max(axis=0)
    level = FALSE_ALARM_RATE / 2
    is_associated = (single_shares.max(axis=1)[:, None] >= single_shares[0]).mean(axis=0) <= level
    if not (is_associated.any() or np.mean(joint_shares >= joint_shares[0]) <= level):
        return

    is_associated[single_shares[0].argmax()] = True
    indices = np.flatnonzero(is_associated)
    listing = ", ".join(f"PC{index + 1} {single_shares[0, index]:.0%}" for index in indices)
    scope = " beyond the covariates" if covariate_column_count else ""
    reason = (
        f"The principal components that are regressed out (adjust.pcs: {components.shape[1]}) "
        f"explain {joint_shares[0]:.0%} of the outcome's variance{scope} ({listing}), so that "
        f"signal is lost: set adjust.pcs to {indices[0]}, unless they are known to be technical."
    )
    qc_log.add("check", ["principal components"], "flagged", reason, code="pcs_carry_outcome")
    logger.warning("%s", reason)
