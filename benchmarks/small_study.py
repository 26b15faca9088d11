"""Measure the CPU time of a small study, with and without the fork server, over all processes."""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from benchmarks.common import run_measured, show
from biomm.study.forking.client import SWITCH_VARIABLE

COHORT_SAMPLE_COUNT = 40
SET_COUNT = 5
SET_SIZE = 12


def write_small_study(directory: Path) -> None:
    rng = np.random.default_rng(0)
    features = np.array([f"g{index}" for index in range(SET_COUNT * SET_SIZE)])
    labels = np.arange(COHORT_SAMPLE_COUNT) % 2
    cohorts = {}
    for name in ("train", "test"):
        samples = [f"{name}{index}" for index in range(len(labels))]
        values = rng.normal(size=(len(features), len(labels)))
        values[:SET_SIZE] += 0.7 * labels
        pd.DataFrame(values, features, samples).to_csv(directory / f"{name}.csv")
        columns = {
            "label": labels,
            "age": rng.integers(30, 70, len(labels)),
            "smoker": rng.choice(["yes", "no"], len(labels)),
        }
        pd.DataFrame(columns, samples).to_csv(directory / f"{name}.txt", index_label="sample")
        cohorts[name] = {"matrix": f"{name}.csv", "samples": f"{name}.txt"}
    gene_sets = [
        "\t".join([f"set{index}", f"set {index}", *members])
        for index, members in enumerate(features.reshape(SET_COUNT, SET_SIZE))
    ]
    (directory / "sets.gmt").write_text("\n".join(gene_sets))
    config = {
        "name": "study",
        "outcome": {"column": "label", "case": 1},
        "train": "train",
        "cohorts": cohorts,
        "annotation": {"gene_sets": "sets.gmt"},
        "adjust": {"covariates": ["age", "smoker"], "missing_age": "mean"},
        "methods": ["stacked"],
    }
    (directory / "study.yaml").write_text(yaml.safe_dump(config))


def measure_command(arguments: list[str], directory: Path, is_forked: bool) -> float:
    """Return the CPU seconds of a run from scratch."""
    for name in ("results", "resources", ".snakemake"):
        shutil.rmtree(directory / name, ignore_errors=True)
    environment = {SWITCH_VARIABLE: str(int(is_forked))}
    return run_measured([sys.executable, "-m", "biomm", *arguments], environment, directory)[0]


def read_results(directory: Path) -> dict[Path, bytes]:
    """Return the result tables and the model, none of which records a time."""
    paths = [*directory.glob("results/*/*.tsv*"), *directory.glob("results/*/model.npz")]
    return {path: path.read_bytes() for path in paths}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--demo", action="store_true", help="run the demo instead")
    is_demo = parser.parse_args().demo
    options = [] if is_demo else ["--configfile", "study.yaml"]
    with TemporaryDirectory() as name:
        directory = Path(name)
        write_small_study(directory)
        seconds = {
            "run, an interpreter a job": measure_command(["run", *options], directory, False)
        }
        expected = read_results(directory)
        seconds["run"] = measure_command(["run", *options], directory, True)
        actual = read_results(directory)
        seconds["check"] = measure_command(["check", *options], directory, True)
    table = pd.Series(seconds).to_frame("cpu_seconds")
    table["ratio_to_run"] = table["cpu_seconds"] / seconds["run"]
    show("The demo" if is_demo else "80 samples and 60 features", table)
    different = [path.name for path in expected if actual.get(path) != expected[path]]
    print(f"Of {len(expected)} result files, these differ: {', '.join(different) or 'none'}")


if __name__ == "__main__":
    main()
