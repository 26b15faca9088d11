"""Filter features inside each resample, so that held-out samples do not affect the selection."""

from dataclasses import dataclass

import numpy as np
lazy from scipy import stats

from biomm.learners.base import FittedLearner, Learner, count_bytes
from biomm.learners.config import FilterConfig
from biomm.stats.correlation import compute_correlations
from biomm.stats.cox import compute_martingale_residuals
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.utils.errors import InputError, format_examples

MAX_LEVEL_COUNT = 10


def _run_correlation_test(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    r = compute_correlations(values.astype(float), target, np.ones((1, len(target))))[0]
    degrees_of_freedom = max(len(target) - 2, 1)
    statistic = np.abs(r) * np.sqrt(degrees_of_freedom / np.maximum(1 - r**2, 1e-15))
    return 2 * stats.t.sf(statistic, degrees_of_freedom)


def _run_wilcoxon_test(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    cases = values[:, target == 1]
    controls = values[:, target == 0]
    return stats.mannwhitneyu(cases, controls, axis=1, method="asymptotic").pvalue


def _run_chi_square_test(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    rounded = np.rint(values)  # an imputed value counts as the level nearest to the mean
    levels = np.unique(rounded)
    if len(levels) > MAX_LEVEL_COUNT or np.mean(rounded == values) < 0.5:
        raise InputError(
            f"The chi-square filter requires at most {MAX_LEVEL_COUNT} distinct integer values, "
            f"such as genotypes, got {format_examples(values[0], 3)}. "
            "Disable covariate adjustment, and set adjust.standardize to false."
        )
    classes = np.column_stack([target == 0, target == 1]).astype(float)
    observed = np.stack([(rounded == level) @ classes for level in levels], axis=1)
    expected = observed.sum(axis=2, keepdims=True) * classes.mean(axis=0)
    terms = np.square(observed - expected) / np.where(expected > 0, expected, np.inf)
    degrees_of_freedom = np.maximum(observed.any(axis=2).sum(axis=1) - 1, 1)
    return stats.chi2.sf(terms.sum(axis=(1, 2)), degrees_of_freedom)


FEATURE_TESTS = {  # each returns one p-value for each feature
    "correlation": _run_correlation_test,
    "wilcoxon": _run_wilcoxon_test,
    "chi_square": _run_chi_square_test,
}


def select_features(values: np.ndarray, target: np.ndarray, config: FilterConfig) -> np.ndarray:
    """Return the sorted indices of the features that pass `config`, or else of the best one."""
    p_values = np.nan_to_num(FEATURE_TESTS[config.test](values, target), nan=1)
    order = np.argsort(p_values, kind="stable")
    adjusted = stats.false_discovery_control(p_values) if config.fdr else p_values
    selected_count = int(np.count_nonzero(adjusted <= config.p))
    if config.top is not None:
        selected_count = min(selected_count, config.top)
    return np.sort(order[: max(1, selected_count)])


@dataclass(frozen=True, eq=False)
class FittedFilteredLearner(FittedLearner):
    models: list[FittedLearner]  # one for each resample
    selections: list[np.ndarray]  # the feature indices of each model
    feature_importances: np.ndarray
    is_margin: bool = False
    aligns_levels: bool = True

    @property
    def byte_count(self) -> int:
        model_bytes = sum(model.byte_count for model in self.models)
        return model_bytes + count_bytes(*self.selections, self.feature_importances)

    def predict(self, values: np.ndarray) -> np.ndarray:
        pairs = zip(self.models, self.selections, strict=True)
        return np.vstack([model.predict(values[rows]) for model, rows in pairs])

    def predict_held_out(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        triples = zip(self.models, self.selections, counts[:, None], strict=True)
        return np.vstack(
            [
                model.predict_held_out(values[rows], model_counts)
                for model, rows, model_counts in triples
            ]
        )


@dataclass(frozen=True)
class FilteredLearner(Learner):
    """Fits `learner` on the features that each resample selects."""

    learner: Learner
    config: FilterConfig

    @property
    def losses(self) -> frozenset[Loss]:
        return self.learner.losses

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedFilteredLearner:
        models = []
        selections = []
        importances = np.zeros(len(values))
        for index, counts in enumerate(resamples.counts):
            in_bag = np.flatnonzero(counts)  # once each: repeats would overstate the evidence
            rows = np.arange(len(values))
            in_bag_target = target[in_bag]
            if loss == Loss.COX:  # their correlation with a feature is the log-rank statistic
                strata = None if resamples.strata is None else resamples.strata[in_bag]
                in_bag_target = compute_martingale_residuals(in_bag_target, strata)
            if np.ptp(in_bag_target):
                rows = select_features(values[:, in_bag], in_bag_target, self.config)
            model = self.learner.fit(values[rows], target, loss, resamples.select(index))
            importances[rows] += model.feature_importances
            models.append(model)
            selections.append(rows)
        return FittedFilteredLearner(
            models, selections, importances, models[0].is_margin, models[0].aligns_levels
        )

    def compile_kernels(self, values: np.ndarray, target: np.ndarray, loss: Loss) -> None:
        self.learner.compile_kernels(values, target, loss)


def apply_filter(learner: Learner, config: FilterConfig | None) -> Learner:
    """Wrap `learner` in a filter, unless `config` is None or the default (no filtering)."""
    if config is None or config == FilterConfig():
        return learner
    return FilteredLearner(learner, config)
