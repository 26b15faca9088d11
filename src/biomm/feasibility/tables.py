"""Tables of bounds: for a study, and as functions of each source of difficulty."""

import numpy as np
import pandas as pd

from biomm.feasibility.config import FeasibilityConfig
from biomm.feasibility.problem import LearningProblem

# The config keys that are fields of LearningProblem, and columns of feasibility.tsv.
ASSUMPTIONS = (
    "relevant",
    "hidden",
    "subclasses",
    "bayes_error",
    "hidden_bayes_error",
    "epsilon",
    "delta",
)


def _classify_sample_count(sample_count: int, necessary: int, sufficient: int) -> str:
    if sample_count < necessary:
        return "below necessary"
    return "above sufficient" if sample_count >= sufficient else "between"


def build_feasibility_table(
    sample_count: int,
    feature_count: int,
    category_sizes: np.ndarray,
    config: FeasibilityConfig,
    output_count: int = 1,
) -> pd.DataFrame:
    """Compare `sample_count` with the bounds for each input that a model is learned from.

    The bounds are for one binary concept. The sufficient size holds for all of `output_count`
    concepts together, by the union bound.
    """
    scopes = {
        "all features": feature_count,
        "one category": int(np.median(category_sizes)),
        "stage 2": len(category_sizes),
    }
    rows = []
    for scope, input_count in scopes.items():
        assumptions = {name: getattr(config, name) for name in ASSUMPTIONS}
        assumptions["relevant"] = min(config.relevant, input_count)
        problem = LearningProblem(input_count, **assumptions)
        lower = problem.compute_applicable_bounds().necessary
        joint_problem = problem._replace(delta=config.delta / output_count)
        upper = joint_problem.compute_applicable_bounds().sufficient
        sufficient = upper.compute_sample_count(config.epsilon)
        necessary = lower.compute_sample_count(config.epsilon)
        rows.append(
            {
                "scope": scope,
                "n": sample_count,
                "features": input_count,
                "necessary": necessary,
                "sufficient": sufficient,
                "verdict": _classify_sample_count(sample_count, necessary, sufficient),
                "guaranteed_epsilon": upper.compute_epsilon(sample_count),
                "order_only": upper.is_asymptotic or lower.is_asymptotic,
                **assumptions,
            }
        )
    return pd.DataFrame(rows)


def build_bound_curves(problem: LearningProblem) -> pd.DataFrame:
    """Vary one parameter at a time. Hidden features act through the Bayes error."""
    base = problem._replace(log_size=None, vc_dimension=None, hidden=0, noise=0)
    sweeps = {
        "irrelevant features": {
            10**exponent: base._replace(features=base.relevant + 10**exponent)
            for exponent in range(1, 8)
        },
        "Bayes error from hidden features": {
            error: base._replace(
                features=base.features + problem.hidden,
                relevant=base.relevant + problem.hidden,
                noise=error,
            )
            for error in np.arange(1, 19) / 40
        },
        "hidden subclasses": {
            subclass_count: base._replace(kind="dnf", subclasses=subclass_count)
            for subclass_count in range(1, 11)
        },
    }
    return pd.DataFrame(
        {
            "against": parameter,
            "value": value,
            "side": bound.side,
            "samples": bound.compute_sample_size(variant.epsilon),
        }
        for parameter, variants in sweeps.items()
        for value, variant in variants.items()
        for bound in variant.compute_applicable_bounds()
    )
