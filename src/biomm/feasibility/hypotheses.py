"""The complexity of hypothesis classes. Sizes are logarithms, so that nothing overflows."""

from math import ceil, lgamma, log, log2
from typing import NamedTuple

from biomm.feasibility.validation import check_count

MAX_BOOLEAN_FEATURES = 500  # there are 2**(2**r) functions of r features


class HypothesisClass(NamedTuple):
    description: str
    log_size: float  # ln |H|
    vc_dimension: float
    # Whether the value is known only up to a constant factor.
    is_size_asymptotic: bool = False
    is_dimension_asymptotic: bool = False


def _check_feature_counts(feature_count: int, relevant_count: int, name: str = "relevant") -> None:
    check_count("features", feature_count)
    check_count(name, relevant_count, maximum=feature_count)


def _compute_log_binomial(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _compute_vc_dimension(literal_count: int, feature_count: int) -> int:
    return max(1, ceil(round(literal_count * log2(feature_count), 9)))


def build_tree_class(feature_count: int, node_count: int, class_count: int = 2) -> HypothesisClass:
    """Count tree shapes (a Catalan number) x split orientations x leaf labels x feature subsets.

    The paper gives no VC dimension for trees, so that of a conjunction of `node_count` is used.
    """
    _check_feature_counts(feature_count, node_count, name="nodes")
    check_count("classes", class_count, minimum=2)
    log_shape_count = _compute_log_binomial(2 * node_count, node_count) - log(node_count + 1)
    log_size = (
        log_shape_count
        + node_count * log(2)
        + (node_count + 1) * log(class_count)
        + _compute_log_binomial(feature_count, node_count)
    )
    return HypothesisClass(
        f"decision trees with {node_count} nodes and {class_count} classes, "
        f"over {feature_count:,} features",
        log_size,
        _compute_vc_dimension(node_count, feature_count),
        is_dimension_asymptotic=True,
    )


def build_conjunction_class(feature_count: int, relevant_count: int) -> HypothesisClass:
    _check_feature_counts(feature_count, relevant_count)
    return HypothesisClass(
        f"conjunctions of {relevant_count} of {feature_count:,} features",
        _compute_log_binomial(feature_count, relevant_count) + relevant_count * log(2),
        _compute_vc_dimension(relevant_count, feature_count),
    )


def build_boolean_class(feature_count: int, relevant_count: int) -> HypothesisClass:
    _check_feature_counts(feature_count, relevant_count)
    check_count("relevant", relevant_count, maximum=MAX_BOOLEAN_FEATURES)
    return HypothesisClass(
        f"Boolean functions of {relevant_count} of {feature_count:,} features",
        2.0**relevant_count * log(2) + relevant_count * log(feature_count),
        ceil(2.0**relevant_count + relevant_count * log(2) * log(feature_count)),
        is_size_asymptotic=True,
        is_dimension_asymptotic=True,
    )


def build_dnf_class(feature_count: int, relevant_count: int, term_count: int) -> HypothesisClass:
    """Describe m-term r-DNF, with one conjunction for each subclass of the phenotype."""
    _check_feature_counts(feature_count, relevant_count)
    check_count("subclasses", term_count)
    literal_count = term_count * relevant_count
    return HypothesisClass(
        f"{term_count}-term {relevant_count}-DNF over {feature_count:,} features",
        literal_count * log(2 * feature_count),
        _compute_vc_dimension(literal_count, feature_count),
        is_size_asymptotic=True,
        is_dimension_asymptotic=True,
    )
