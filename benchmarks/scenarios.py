"""The methods and the audit on simulated studies with a known ground truth."""

import argparse
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from benchmarks.common import show
from benchmarks.pathintegrate_peer import PathIntegratePeer
from benchmarks.studies import DEFAULT_ADJUSTMENT, PAPER_ADJUSTMENT, prepare_simulated_study
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.confounding import build_confounding_table
from biomm.evaluation.ranking import rank_categories
from biomm.learners import create_learner
from biomm.methods import Predictor
from biomm.methods.base import FitDiagnostics, Method, OutputModel
from biomm.methods.biomm.config import Stage1Config
from biomm.methods.biomm.method import BioMM
from biomm.methods.final import fit_final_learner
from biomm.methods.results import MethodResult, run_method
from biomm.methods.stacked.method import Stacked
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.split_data import SplitData
from biomm.simulation.samples import COVARIATES
from biomm.simulation.scenarios import EFFECTS, SimulatedStudy, simulate_study
from biomm.stats.auc import compute_auc
from biomm.utils.rng import SeedKey

BOOTSTRAP_COUNT = 30  # instead of the default 100, so that the benchmark takes minutes
LEVEL_SEED_FACTOR = 25
# The arguments `confounding` and `scale` of `simulate_study`.
CONFOUNDING = {"none": (0, "logit"), "logit scale": (1, "logit"), "beta scale": (1, "beta")}

type Row = dict[str, object]


@dataclass(frozen=True, eq=False)
class AllFeaturesModel(OutputModel):
    predict_values: Callable[[np.ndarray], np.ndarray]  # of features x samples
    diagnostics: FitDiagnostics = field(default_factory=FitDiagnostics)

    def predict(self, data: Dataset) -> np.ndarray:
        return self.predict_values(data.features.read(slice(None)))


@dataclass(frozen=True)
class AllFeatures(Method[AllFeaturesModel]):
    """One learner, or scikit-learn's ridge, on every feature."""

    learner: str
    repeat_count: int = 5

    @classmethod
    def create_variants(cls, config: Any) -> dict[str, Self]:
        return {learner: cls(learner) for learner in config.learners}

    def fit_output(
        self, training: TrainingSet, categories: Categories, seed: SeedKey
    ) -> AllFeaturesModel:
        training_values = training.features.read(slice(None))
        if self.learner == "ridge":
            ridge = RidgeCV(np.logspace(2, 6, 9))
            ridge.fit(training_values.T, training.target, training.sample_weight)
            return AllFeaturesModel(lambda values: ridge.predict(values.T))
        learner = create_learner(self.learner, tree_count=500)
        rng = np.random.default_rng(seed.seed)
        fitted = fit_final_learner(learner, training_values, training, self.repeat_count, rng)
        return AllFeaturesModel(lambda values: fitted.predict_response(values).mean(axis=0))


class Scenario(NamedTuple):
    """A simulated study after adjustment."""

    split_data: SplitData
    categories: Categories
    test_cohort: EvaluationCohort

    def run_method(self, method: Method) -> MethodResult:
        return run_method(method, [self.split_data], self.categories, seed=0)[1]

    def compute_auc(self, result: MethodResult) -> float:
        cohort = self.test_cohort
        return compute_auc(cohort.select_labeled(result.predictions)[:, 0], cohort.outcome.labels)

    def compute_balanced_auc(self, result: MethodResult) -> float:
        cohort = self.test_cohort
        predictions = cohort.select_labeled(result.predictions)
        return cohort.evaluator.compute_adjusted_metric(predictions, cohort)


def prepare_scenario(
    study: SimulatedStudy, adjustment: AdjustmentConfig = DEFAULT_ADJUSTMENT
) -> Scenario:
    training_table, test_table = study.sample_tables
    test_cohort = EvaluationCohort.create(
        "test",
        samples=test_table[[]],
        covariates=test_table[COVARIATES],
        labels=test_table["label"],
        reference="binary",
        first_index=len(training_table),
    )
    return Scenario(prepare_simulated_study(study, adjustment), study.categories, test_cohort)


def add_measurement_error(study: SimulatedStudy, reliability: float) -> SimulatedStudy:
    """Add noise to the covariates, so that `reliability` of their variance is the true one."""
    rng = np.random.default_rng(0)
    tables = []
    for table in study.sample_tables:
        covariates = table[COVARIATES]
        noise_scales = covariates.std().to_numpy() * np.sqrt(1 / reliability - 1)
        noisy = covariates + rng.normal(size=covariates.shape) * noise_scales
        tables.append(noisy.assign(label=table["label"]))
    return study._replace(sample_tables=tables)


def measure_accuracy(seed: int, is_stacked_only: bool = False) -> Iterator[Row]:
    methods: dict[str, Method] = {
        "stacked": Stacked(),
        "BioMM forest": BioMM("forest", Stage1Config(bootstraps=BOOTSTRAP_COUNT)),
    }
    for learner in ("ridge", "elastic_net", "forest"):
        methods[f"{learner}, all features"] = AllFeatures(learner)
    if find_spec("pathintegrate"):
        methods["PathIntegrate"] = PathIntegratePeer()
    if is_stacked_only:
        methods = {"stacked": methods["stacked"]}
    for effect in EFFECTS[1:]:
        scenario = prepare_scenario(simulate_study(seed, effect))
        for name, method in methods.items():
            auc = scenario.compute_auc(scenario.run_method(method))
            yield {"row": effect, "column": name, "AUC": auc}


def measure_confounding(seed: int) -> Iterator[Row]:
    designs = [
        (f"no effect, confounding: {name}", "none", confounding, scale, DEFAULT_ADJUSTMENT)
        for name, (confounding, scale) in CONFOUNDING.items()
    ]
    designs += [
        ("no effect, logit scale, the paper's settings", "none", 1, "logit", PAPER_ADJUSTMENT),
        ("planted, logit scale", "concentrated", 1, "logit", DEFAULT_ADJUSTMENT),
    ]
    methods: dict[str, tuple[Predictor, Method]] = {
        "stacked": (Predictor("stacked", "ridge"), Stacked()),
        "BioMM forest": (Predictor("biomm", "forest"), BioMM(stage1=Stage1Config(bootstraps=15))),
    }
    for row_name, effect, confounding, scale, adjustment in designs:
        study = simulate_study(seed, effect, confounding, scale, effect_size=1.5)
        scenario = prepare_scenario(study, adjustment)
        for name, (predictor, method) in methods.items():
            result = scenario.run_method(method)
            audit = build_confounding_table({predictor: result}, [scenario.test_cohort])
            planted_recall = np.nan
            if study.planted_indices:
                top_indices = rank_categories(result.diagnostics)[: len(study.planted_indices)]
                planted_recall = np.isin(study.planted_indices, top_indices).mean()
            yield {
                "row": row_name,
                "column": name,
                "AUC": scenario.compute_auc(result),
                "balanced AUC": scenario.compute_balanced_auc(result),
                "leak flagged": float(audit["flagged"].any()),
                "planted among the first": planted_recall,
            }


def measure_false_positive_rate(seed: int) -> Iterator[Row]:
    """Run cheap null replicates: one forest on 600 CpGs."""
    adjustments = {"defaults": DEFAULT_ADJUSTMENT, "paper's": PAPER_ADJUSTMENT}
    for row_name, (confounding, scale) in CONFOUNDING.items():
        study = simulate_study(
            seed, "none", confounding, scale, sample_counts=(300, 300), site_count=600, set_count=4
        )
        for name, adjustment in adjustments.items():
            scenario = prepare_scenario(study, adjustment)
            result = scenario.run_method(AllFeatures("forest", repeat_count=1))
            cohort = scenario.test_cohort
            (p_value,) = cohort.evaluator.compute_permutation_p_values(
                cohort.select_labeled(result.predictions[None]),
                cohort,
                permutation_count=199,
                rng=np.random.default_rng(seed),
            )
            yield {
                "row": row_name,
                "column": name,
                "AUC": scenario.compute_auc(result),
                "p <= 0.05": float(p_value <= 0.05),
            }


def measure_reliability_bias(seed: int) -> Iterator[Row]:
    study = simulate_study(seed, "none", confounding=1)
    methods: dict[str, Method] = {
        "stacked": Stacked(),
        "forest, all features": AllFeatures("forest"),
    }
    for reliability in (1, 0.95, 0.9, 0.8, 0.7, 0.5):
        scenario = prepare_scenario(add_measurement_error(study, reliability))
        for name, method in methods.items():
            balanced_auc = scenario.compute_balanced_auc(scenario.run_method(method))
            yield {"row": reliability, "column": name, "balanced AUC": balanced_auc}


EXPERIMENTS: dict[str, Callable[[int], Iterator[Row]]] = {
    "accuracy": measure_accuracy,
    "stacked": partial(measure_accuracy, is_stacked_only=True),
    "confounded": measure_confounding,
    "level": measure_false_positive_rate,
    "reliability": measure_reliability_bias,
}


def run_experiment(name: str, seed: int) -> list[Row]:
    with threadpool_limits(1):
        return list(EXPERIMENTS[name](seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "experiments", nargs="*", default=[name for name in EXPERIMENTS if name != "stacked"]
    )
    parser.add_argument(
        "--seeds", type=int, default=20, help=f"`level` takes {LEVEL_SEED_FACTOR} times as many"
    )
    parser.add_argument(
        "--first-seed", type=int, default=1, help="the design was chosen on seeds from 1000"
    )
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    for name in options.experiments:
        seed_count = options.seeds * LEVEL_SEED_FACTOR if name == "level" else options.seeds
        seeds = range(options.first_seed, options.first_seed + seed_count)
        with ProcessPoolExecutor(options.jobs) as pool:
            replicates = pool.map(partial(run_experiment, name), seeds)
            table = pd.DataFrame([row for rows in replicates for row in rows])
        groups = table.groupby(["row", "column"], sort=False)
        show(f"{name}: means over {seed_count} seeds", groups.mean().unstack(sort=False).round(3))
        print(f"Largest standard errors: {groups.sem().max().round(3).to_dict()}")


if __name__ == "__main__":
    main()
