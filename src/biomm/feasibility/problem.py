"""A learning problem, and the bounds that apply to it."""

from collections.abc import Callable
from functools import partial
from math import log
from typing import NamedTuple

from biomm.feasibility.bounds import Bound, BoundPair, SettingBounds, compute_setting_bounds
from biomm.feasibility.hypotheses import (
    HypothesisClass,
    build_boolean_class,
    build_conjunction_class,
    build_dnf_class,
    build_tree_class,
)
from biomm.feasibility.validation import check_count, check_range
from biomm.utils.errors import InputError

HYPOTHESIS_KINDS = ("conjunction", "tree", "boolean", "dnf")
MAX_COMPLEXITY = 1e200


class LearningProblem(NamedTuple):
    """The field names are also options of `biomm bounds`, and keys of its JSON output."""

    features: int
    relevant: int = 10  # for a tree, the node count
    kind: str = "conjunction"
    classes: int = 2
    subclasses: int = 1
    hidden: int = 0
    bayes_error: float = 0
    hidden_bayes_error: float = 0
    noise: float = 0
    epsilon: float = 0.05
    delta: float = 0.01
    log_size: float | None = None  # overrides ln |H| of the class over the measured features
    vc_dimension: float | None = None  # overrides its VC dimension

    def _build_class(self, hidden_count: int) -> HypothesisClass:
        builders: dict[str, Callable[[int, int], HypothesisClass]] = {
            "conjunction": build_conjunction_class,
            "tree": partial(build_tree_class, class_count=self.classes),
            "boolean": build_boolean_class,
            "dnf": partial(build_dnf_class, term_count=self.subclasses),
        }
        check_count("subclasses", self.subclasses)
        if self.kind not in builders:
            raise InputError(f"class must be one of {HYPOTHESIS_KINDS}, got {self.kind!r}.")
        if self.subclasses > 1 and self.kind not in ("conjunction", "dnf"):
            raise InputError(
                f"subclasses must be 1 for the class {self.kind!r}, got {self.subclasses}."
            )
        build = builders["dnf" if self.subclasses > 1 else self.kind]
        return build(self.features + hidden_count, self.relevant + hidden_count)

    def build_hypothesis_class(self) -> HypothesisClass:
        """Return the class over the measured features, with any overrides applied."""
        hypotheses = self._build_class(hidden_count=0)
        if self.log_size is not None:
            check_range("log_size", self.log_size, 0, MAX_COMPLEXITY)
            hypotheses = hypotheses._replace(log_size=self.log_size)
        if self.vc_dimension is not None:
            check_range("vc_dimension", self.vc_dimension, 1, MAX_COMPLEXITY)
            hypotheses = hypotheses._replace(vc_dimension=self.vc_dimension)
        return hypotheses

    def _compute_setting_bounds(self) -> SettingBounds:
        check_count("hidden", self.hidden, minimum=0)
        return compute_setting_bounds(
            self.build_hypothesis_class(), self.delta, self.bayes_error, self.noise
        )

    def _compute_hidden_feature_bound(self, measured: SettingBounds) -> Bound:
        """Combine two lower bounds, with the residual Bayes error acting as label noise."""
        check_range("hidden_bayes_error", self.hidden_bayes_error, 0, 0.5)
        extended = compute_setting_bounds(
            self._build_class(self.hidden), self.delta, bayes_error=0, noise=self.hidden_bayes_error
        )
        terms = measured.unrealizable.necessary.terms + extended.label_noise.necessary.terms
        return Bound("hidden features", "necessary", terms, is_asymptotic=True)

    def compute_bounds(self) -> list[Bound]:
        """Return both bounds of each setting, then that for hidden features if there are any."""
        settings = self._compute_setting_bounds()
        bounds = [bound for pair in settings for bound in pair]
        if self.hidden:
            bounds.append(self._compute_hidden_feature_bound(settings))
        return bounds

    def compute_applicable_bounds(self) -> BoundPair:
        """Return the bounds of the setting that this problem is in."""
        settings = self._compute_setting_bounds()
        if self.noise:
            pair = settings.label_noise
        elif self.bayes_error:
            pair = settings.unrealizable
        else:
            pair = settings.realizable
        if self.hidden:
            return pair._replace(necessary=self._compute_hidden_feature_bound(settings))
        return pair

    def compute_primary_bound(self) -> Bound:
        """Return the sufficient size; with hidden features, the paper has only a necessary one."""
        pair = self.compute_applicable_bounds()
        return pair.necessary if self.hidden else pair.sufficient


EXAMPLES = {
    # The paper bounds its 3,240 x (p choose 3) trees by 9,720 p**3.
    "ancestry": LearningProblem(
        611_146, relevant=3, kind="tree", classes=3, log_size=log(9720) + 3 * log(611_146)
    ),
    "breast-cancer": LearningProblem(
        506_836, relevant=10, hidden=10, bayes_error=0.3, hidden_bayes_error=0.25
    ),
}
