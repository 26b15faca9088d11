"""The designs: which samples are drawn, and what their simulated outcome depends on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm, zscore

from benchmarks.null_studies.matrices import RealMatrix

RELIABILITY = 0.8
COHORT_SHIFT = 1.2  # in standard deviations of the outcome: 27% against 73% cases
COHORT_AGE_SHIFT = 20
REPEAT_NOISE = 0.5  # of each visit, in standard deviations of the feature
CAUSAL_FEATURE_COUNT = 10
MIN_PLANTED_SIZE = 15
CLASS_QUANTILES = (0.3, 0.8)  # three classes, of unequal size


class SimulatedData(NamedTuple):
    values: np.ndarray  # features x samples
    samples: pd.DataFrame  # with `cohort_index`
    liability: np.ndarray  # a continuous outcome; those of other types derive from it


# Takes the drawn samples, and the rows of the planted category, which a null study lacks.
type Simulator = Callable[
    [SimulatedData, RealMatrix, np.ndarray, np.random.Generator], SimulatedData
]


def keep_noise(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    return data


def duplicate_subjects(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    subject_indices = np.repeat(np.arange(len(data.samples)), 2)
    values = data.values[:, subject_indices]
    values += rng.normal(0, REPEAT_NOISE, values.shape) * values.std(axis=1, keepdims=True)
    samples = (
        data.samples.iloc[subject_indices].assign(person=subject_indices).reset_index(drop=True)
    )
    return SimulatedData(
        values, samples.rename(index="visit {}".format), data.liability[subject_indices]
    )


def add_age_curve(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    """Let the outcome be flat until the age of 50, and then fall."""
    curve = -np.maximum(data.samples["age"].to_numpy() - 50, 0)
    return data._replace(liability=data.liability + 1.5 * zscore(curve))


def add_slide_effect(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    """Let the outcome differ between the series of slides, and by chance between slides."""
    slides = data.samples["slide"].astype(str)
    codes = pd.factorize(slides)[0]
    effects = 1.2 * slides.str.startswith("5").to_numpy(float)
    effects += rng.normal(0, 0.5, codes.max() + 1)[codes]
    return data._replace(liability=data.liability + effects)


def add_cohort_effect(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    """Let the outcome be higher in the second cohort, whose samples are also recorded as older."""
    cohort_indices = data.samples["cohort_index"].to_numpy()
    # Normal scores, so that every cohort has every class.
    liabilities = pd.Series(data.liability).groupby(cohort_indices)
    quantiles = (liabilities.rank() - 0.5) / liabilities.transform("size")
    is_shifted = cohort_indices == 1
    samples = data.samples
    if "age" in samples:
        samples = samples.assign(age=samples["age"] + COHORT_AGE_SHIFT * is_shifted)
    return SimulatedData(data.values, samples, norm.ppf(quantiles) + COHORT_SHIFT * is_shifted)


def add_noisy_confounder(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    """Let the outcome depend on age, which is recorded with error."""
    true_values = zscore(data.samples["age"].to_numpy())
    errors = rng.normal(0, np.sqrt(1 / RELIABILITY - 1), len(true_values))
    samples = data.samples.assign(age=true_values + errors)
    return SimulatedData(data.values, samples, data.liability + true_values)


def add_causal_features(
    data: SimulatedData, matrix: RealMatrix, planted_rows: np.ndarray, rng: np.random.Generator
) -> SimulatedData:
    """Let real features cause the outcome: of the planted category, or else outside all sets."""
    rows = planted_rows
    if not len(rows):
        outside = np.flatnonzero(matrix.mapping.gene_codes < 0)
        rows = rng.choice(outside, CAUSAL_FEATURE_COUNT, replace=False)
    causes = pd.DataFrame(data.values[rows].T).groupby(data.samples["cohort_index"].to_numpy())
    score = causes.transform(zscore).fillna(0).to_numpy() @ rng.choice([-1, 1], len(rows))
    return data._replace(liability=data.liability + 2 * zscore(score))


@dataclass(frozen=True)
class Design:
    """One kind of study.

    Attributes
    ----------
    matrix : str
        A key of `matrices.SOURCES`.
    sample_counts : tuple of int
        To draw from each of its cohorts; a single count is cross-validated.
    training_count : int
        Of the cohorts that `train` lists. Without a further one, they are cross-validated.
    leave_cohort_out : bool
    is_pooled : bool
        Whether a single count is drawn from all of its cohorts, and not from the first.
    effect_size : float
        With a planted effect, each feature of one category shifts by this many standard
        deviations for one standard deviation of the outcome.
    claim : str
        What counts: any claim of the first screen, one on categories, or a finite `needed`.
    tests_categories : bool
        Whether the categories are tested. The first screen names none without a significant
        prediction, which is a claim already.
    """

    matrix: str
    sample_counts: tuple[int, ...]
    simulate: Simulator = keep_noise
    outcome_name: str = "binary"
    case_fraction: float = 0.5
    training_count: int = 1
    leave_cohort_out: bool = False
    is_pooled: bool = False
    covariates: tuple[str, ...] = ()
    batches: tuple[str, ...] = ()
    group: str | None = None
    effect_size: float = 0.3
    claim: Literal["any", "category", "needed"] = "any"
    tests_categories: bool = False

    def to_continuous(self) -> Design:
        return replace(self, outcome_name="continuous")

    def to_type(self, outcome_name: str) -> Design:
        """Censoring, and classes that split the liability, hide a part of a planted effect."""
        return replace(self, outcome_name=outcome_name, effect_size=1.25 * self.effect_size)


_EXPRESSION = Design("breast", (200, 150))
_METHYLATION = Design("brain", (187, 178))
_TWICE = Design("breast", (60,), duplicate_subjects, effect_size=0.6)
_AGE_CURVE = replace(_METHYLATION, simulate=add_age_curve, covariates=("age",))
_CONFOUNDER = replace(_METHYLATION, simulate=add_noisy_confounder, covariates=("age",))
_OUTSIDE = Design(
    "breast",
    (400, 150),
    add_causal_features,
    effect_size=0,
    claim="category",
    tests_categories=True,
)
_COHORTS = Design("breast", (100, 100), add_cohort_effect, training_count=2, effect_size=0.45)
_PLATES = replace(
    _COHORTS, matrix="brain_plates", sample_counts=(100, 100, 66), covariates=("age",)
)
DESIGNS = {
    "expression": replace(_EXPRESSION, tests_categories=True),
    "methylation": replace(_METHYLATION, tests_categories=True),
    "expression_cv": Design("breast", (100,), effect_size=0.45),
    "methylation_cv": Design("brain", (100,), effect_size=0.45),
    "methylation_cv_continuous": Design("brain", (100,), effect_size=0.45).to_continuous(),
    "rare_cases": Design("arthritis", (408,), case_fraction=8 / 408, effect_size=0.2),
    "twice": _TWICE,
    "twice_grouped_continuous": replace(_TWICE, group="person").to_continuous(),
    "age_curve": _AGE_CURVE,
    "age_curve_continuous": _AGE_CURVE.to_continuous(),
    "batch_blood": Design("arthritis", (240,), add_slide_effect, batches=("slide",)),
    "batch_brain_continuous": Design(
        "brain", (200,), add_slide_effect, "continuous", is_pooled=True, batches=("slide",)
    ),
    "confounder": _CONFOUNDER,
    "confounder_continuous": _CONFOUNDER.to_continuous(),
    "outside_expression": _OUTSIDE,
    "outside_methylation_continuous": replace(
        _OUTSIDE, matrix="brain", sample_counts=(187, 178)
    ).to_continuous(),
    "learning_curve": Design("breast", (150,), effect_size=0.4, claim="needed"),
    "pooled_cv": replace(_COHORTS, tests_categories=True),
    "pooled_cv_continuous": _COHORTS.to_continuous(),
    "pooled_test": _PLATES,
    "pooled_learning_curve": replace(_COHORTS, claim="needed"),
    "leave_cohort_out": replace(_PLATES, training_count=3, leave_cohort_out=True),
    "leave_cohort_out_continuous": replace(_COHORTS, leave_cohort_out=True).to_continuous(),
}
DESIGNS |= {
    f"{name}_{outcome_name}": DESIGNS[name].to_type(outcome_name)
    for outcome_name in ("survival", "multiclass")
    for name in (
        "expression",
        "methylation_cv",
        "twice",
        "age_curve",
        "batch_blood",
        "confounder",
        "outside_expression",
        "learning_curve",
        "pooled_cv",
        "leave_cohort_out",
    )
}


def _draw_sample_indices(
    design: Design, samples: pd.DataFrame, rng: np.random.Generator
) -> np.ndarray:
    """Draw whole batches, if the design has any."""
    order = rng.permutation(len(samples))
    if design.batches:
        order = order[np.argsort(pd.factorize(samples[design.batches[0]].iloc[order])[0])]
    if design.is_pooled:
        return order[: design.sample_counts[0]]
    cohort_indices = samples["cohort_index"].to_numpy()[order]
    return np.concatenate(
        [order[cohort_indices == index][:count] for index, count in enumerate(design.sample_counts)]
    )


def _derive_outcome(
    design: Design, data: SimulatedData, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the outcome's columns, and the values that a planted effect is proportional to."""
    labels = data.liability
    if design.outcome_name == "survival":
        times = np.exp(-data.liability)
        # About 40% are censored, and sooner at a higher age. A person's visits share one time.
        subjects = data.samples.get("person", np.arange(len(times)))
        log_limits = 0.4 + rng.normal(size=len(times))[subjects]
        if design.covariates:
            log_limits -= 0.5 * zscore(data.samples[design.covariates[0]].to_numpy())
        limits = np.exp(log_limits)
        return {"time": np.minimum(times, limits), "label": (times <= limits) * 1.0}, labels
    if design.outcome_name == "binary":
        labels = (labels > np.quantile(labels, 1 - design.case_fraction)).astype(float)
    elif design.outcome_name == "multiclass":
        labels = np.digitize(labels, np.quantile(labels, CLASS_QUANTILES), right=True).astype(float)
    return {"label": labels}, labels


def simulate_study(
    design: Design, matrix: RealMatrix, is_planted: bool, rng: np.random.Generator
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return features x samples, and the sample table with `label`, sorted by `cohort_index`."""
    categories = matrix.mapping.categories
    planted_rows = np.empty(0, np.int64)
    if is_planted:
        eligible = np.flatnonzero(categories.sizes >= MIN_PLANTED_SIZE)
        planted_rows = categories.get_rows(rng.choice(eligible))
    indices = _draw_sample_indices(design, matrix.samples, rng)
    samples = matrix.samples.iloc[indices]
    if design.is_pooled:
        samples = samples.assign(cohort_index=0)
    data = SimulatedData(matrix.values[:, indices], samples, rng.normal(size=len(indices)))
    data = design.simulate(data, matrix, planted_rows, rng)
    values, samples, _ = data
    outcome_columns, labels = _derive_outcome(design, data, rng)
    effects = design.effect_size * np.outer(rng.choice([-1, 1], len(planted_rows)), zscore(labels))
    for columns in samples.groupby("cohort_index").indices.values():
        block = np.ix_(planted_rows, columns)
        values[block] += effects[:, columns] * values[block].std(axis=1, keepdims=True)
    return values, samples.assign(**outcome_columns)
