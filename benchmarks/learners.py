"""Each learner against its peers: one thread, and the same data, bootstraps, trees and folds."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.cases import build_r_command, read_scores, write_case
from benchmarks.common import DATA, run_measured, show
from benchmarks.studies import prepare_splits
from biomm.data.dataset import Dataset
from biomm.outcomes.binary import BinaryOutcome
from biomm.simulation.methylome import simulate_mean_betas, simulate_methylome, simulate_traits
from biomm.simulation.samples import COVARIATES, simulate_samples

TRAINING_COUNT = 675
TEST_COUNT = 847
PEER_BOOTSTRAP_COUNT = 3
EFFECT_SIZES = {"weak": 0.05, "strong": 0.4}  # in standard deviations of the noise, at 20 CpGs
PENALIZED_LEARNERS = ("lasso", "elastic_net")  # only their cost depends much on the effect size
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt"}
R_LIBRARIES = {
    "forest": "ranger",
    "svm": "e1071",
    "logit": "glmnet",
    "lasso": "cv.glmnet",
    "elastic_net": "cv.glmnet",
}


class Implementation(NamedTuple):
    name: str
    command: list[str]
    environment: dict[str, str]


def simulate_case(
    directory: Path, feature_count: int, effect_size: float, rng: np.random.Generator
) -> Path:
    methylome = simulate_methylome(rng, simulate_mean_betas(rng, pd.RangeIndex(feature_count)))
    methylome.plant_effect("disease", np.arange(20), effect_size, rng)
    tables = [simulate_samples(rng, count, confounding=1) for count in (TRAINING_COUNT, TEST_COUNT)]
    cohorts = [
        Dataset.from_matrix(
            methylome.simulate_betas(simulate_traits(table, rng), rng),
            table[COVARIATES].to_numpy(float),
        )
        for table in tables
    ]
    labels = tables[0]["label"].to_numpy(float)
    split_data = prepare_splits(cohorts, BinaryOutcome(labels))[0]
    probabilities = np.full(TRAINING_COUNT, 1 / TRAINING_COUNT)
    counts = rng.multinomial(TRAINING_COUNT, probabilities, PEER_BOOTSTRAP_COUNT)
    return write_case(directory, *split_data.read(slice(None)), labels, counts)


def iter_implementations(
    learner: str, signal: str, options: argparse.Namespace
) -> Iterator[Implementation]:
    peers = ["-m", "benchmarks.peers"]
    yield Implementation("biomm", [sys.executable, *peers, "biomm"], {})
    yield Implementation(R_LIBRARIES[learner], build_r_command(), {})
    if options.r_only:
        return
    if learner not in ("svm", "logit") and signal == "weak":
        yield Implementation("biomm, AVX2", [sys.executable, *peers, "biomm"], AVX2)
    if learner in ("forest", "svm"):
        yield Implementation("scikit-learn", [sys.executable, *peers, "sklearn"], {})
        if options.intelex:
            yield Implementation("intelex", [options.intelex, *peers, "intelex"], {})
    if learner == "logit":
        for solver in ("lbfgs", "newton-cg"):
            yield Implementation(f"scikit-learn {solver}", [sys.executable, *peers, solver], {})


def read_test_scores(cases: list[Path], name: str) -> np.ndarray:
    return np.vstack([read_scores(case, name).scores[:, TRAINING_COUNT:] for case in cases])


def measure_implementation(
    implementation: Implementation, learner: str, cases: list[Path]
) -> dict[str, object]:
    """Run `implementation` on `cases`, and compare its test scores with those of biomm."""
    name = implementation.name
    _, megabytes = run_measured(
        [*implementation.command, learner, name, *cases], implementation.environment
    )
    scores = read_test_scores(cases, name)
    biomm_scores = read_test_scores(cases, "biomm")
    max_differences = np.abs(scores - biomm_scores).max(axis=1)
    return {
        "learner": learner,
        "implementation": name,
        "ms": 1000 * np.mean([read_scores(case, name).seconds for case in cases]),
        "correlation": np.corrcoef(scores.ravel(), biomm_scores.ravel())[0, 1],
        "median_difference": np.median(max_differences),
        "within_0.01": np.mean(max_differences < 0.01),
        "peak_MB": megabytes,
    }


def measure_signal(
    signal: str, feature_counts: list[int], options: argparse.Namespace, rng: np.random.Generator
) -> list[dict[str, object]]:
    with TemporaryDirectory() as directory:
        cases = [
            simulate_case(Path(directory, str(index)), feature_count, EFFECT_SIZES[signal], rng)
            for index, feature_count in enumerate(feature_counts)
        ]
        return [
            {"signal": signal, **measure_implementation(implementation, learner, cases)}
            for learner in options.learners
            if signal == "weak" or learner in PENALIZED_LEARNERS
            for implementation in iter_implementations(learner, signal, options)
        ]


def print_extrapolation(table: pd.DataFrame, category_count: int) -> None:
    weak = table[table["signal"] == "weak"]
    hours = weak["ms"] * 100 * category_count / 3.6e6
    r_hours = hours[weak["implementation"].isin(R_LIBRARIES.values())].sum()
    biomm_hours = hours[weak["implementation"] == "biomm"].sum()
    print(
        f"\nStage 1 of all learners, extrapolated: R {r_hours:.1f} CPU hours, "
        f"biomm {biomm_hours:.2f}: {r_hours / biomm_hours:.0f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", nargs="+", default=list(R_LIBRARIES))
    parser.add_argument("--categories", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--intelex", help="the Python of an environment with scikit-learn-intelex")
    parser.add_argument("--r-only", action="store_true", help="R alone, on the weak signal")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    real_sizes = np.sort(pd.read_table(DATA / "oracles/category_sizes.tsv.gz")["n_cpgs"])
    sizes = [int(rng.choice(stratum)) for stratum in np.array_split(real_sizes, options.categories)]
    print(
        f"Category sizes: {sizes}, mean {np.mean(sizes):.0f} "
        f"(all {len(real_sizes)}: {real_sizes.mean():.0f})"
    )
    rows = measure_signal("weak", sizes, options, rng)
    if not options.r_only:
        rows += measure_signal("strong", sizes[1::2], options, rng)
    table = pd.DataFrame(rows)
    biomm_ms = table.groupby(["signal", "learner"])["ms"].transform("first")
    table["time_ratio"] = table["ms"] / biomm_ms
    show("CPU time of one bootstrap, and the agreement of test scores with biomm's", table)
    print_extrapolation(table, len(real_sizes))


if __name__ == "__main__":
    main()
