"""Measure the run of config/paper.yaml on the files that benchmarks.twin wrote."""

import argparse
import re
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml

from benchmarks.common import run_measured, show
from biomm.report.provenance import build_timing_table
from biomm.utils.logging import read_job_costs

ROOT = Path(__file__).parents[1]
# Relative to the run directory, as Snakemake's targets are.
RESULTS = Path("results/paper")
WORK = RESULTS / "work"
LOGS = RESULTS / "logs"
PAPER_LEARNERS = ["forest", "svm", "logit", "lasso", "elastic_net"]
SAMPLING_INTERVAL = 20
SCALING_JOB_COUNT = 40
FIT_TIME_PATTERN = re.compile(r"Fitted in (\S+) CPU s")


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


class Benchmark(NamedTuple):
    twin_directory: Path
    run_directory: Path

    def run_module(self, module: str, *arguments: object) -> Cost:
        start_time = time.perf_counter()
        command = [sys.executable, "-m", module, *arguments]
        cpu_seconds, megabytes = run_measured(command, cwd=self.run_directory)
        return Cost(time.perf_counter() - start_time, cpu_seconds, megabytes)

    def run_snakemake(self, overrides: Mapping[str, object], *arguments: object) -> Cost:
        (self.run_directory / "run.yaml").write_text(yaml.safe_dump(overrides))
        configs = [ROOT / "config/paper.yaml", self.twin_directory / "twin.yaml", "run.yaml"]
        options = ["--quiet", "all", "--snakefile", ROOT / "Snakefile", "--configfile", *configs]
        return self.run_module("snakemake", *arguments, *options)


def measure_full_run(benchmark: Benchmark) -> None:
    """Run `stacked`, and BioMM with the forest and one job a category."""
    overrides = {"methods": ["biomm", "stacked"], "learners": ["forest"]}
    cost = benchmark.run_snakemake(overrides)
    show(
        f"From the files to the report: {cost.wall_seconds:.0f} s, "
        f"{cost.cpu_seconds:.0f} CPU s, {cost.megabytes:.0f} MB",
        build_timing_table(benchmark.run_directory / LOGS).set_index("step"),
    )
    print(f"No-op rerun: {benchmark.run_snakemake(overrides).wall_seconds:.1f} s")
    results_directory = benchmark.run_directory / RESULTS
    total_bytes = sum(path.lstat().st_size for path in results_directory.rglob("*"))
    report_bytes = (results_directory / "report.html").stat().st_size
    print(f"results/: {total_bytes / 2**30:.2f} GB, report.html {report_bytes / 2**20:.1f} MB")


def _measure_stage1_jobs(
    benchmark: Benchmark,
    learners: Sequence[str],
    category_numbers: np.ndarray,
    category_count: int,
    core_count: int,
) -> None:
    overrides = {"learners": learners}
    log_directory = benchmark.run_directory / LOGS / "stage1"
    shutil.rmtree(log_directory, ignore_errors=True)
    shutil.rmtree(benchmark.run_directory / WORK / "stage1", ignore_errors=True)
    benchmark.run_snakemake(overrides, WORK / "compiled")
    targets = [WORK / f"stage1/{number}-{number}.npz" for number in category_numbers]
    cost = benchmark.run_snakemake(overrides, *targets, "--cores", core_count)
    no_op_cost = benchmark.run_snakemake(overrides, *targets)
    wall_seconds = cost.wall_seconds - no_op_cost.wall_seconds
    job_cpu_seconds = (cost.cpu_seconds - no_op_cost.cpu_seconds) / len(targets)
    log_text = "".join(path.read_text() for path in log_directory.glob("*.log"))
    job_fit_seconds = sum(map(float, FIT_TIME_PATTERN.findall(log_text))) / len(targets)
    megabytes = max(job_cost.megabytes for job_cost in read_job_costs(log_directory))
    print(
        f"{len(targets)} jobs of {len(learners)} learner(s) on {core_count} core(s): "
        f"{wall_seconds:.1f} s. A job: {job_cpu_seconds:.2f} CPU s, "
        f"{job_cpu_seconds - job_fit_seconds:.2f} of them not fitting, {megabytes:.0f} MB. "
        f"All {category_count}, extrapolated: "
        f"{job_cpu_seconds * category_count / 3600:.2f} CPU hours",
        flush=True,
    )


def measure_sampled_jobs(benchmark: Benchmark) -> None:
    """Run a random sample of the categories, and the conventional method, with five learners."""
    overrides = {"learners": PAPER_LEARNERS}
    benchmark.run_snakemake(overrides, WORK / "category_count.txt")
    category_count = int((benchmark.run_directory / WORK / "category_count.txt").read_text())
    rng = np.random.default_rng(0)
    numbers = rng.choice(category_count, category_count // SAMPLING_INTERVAL, replace=False) + 1
    _measure_stage1_jobs(benchmark, PAPER_LEARNERS, numbers, category_count, core_count=2)
    for core_count in (1, 2):
        _measure_stage1_jobs(
            benchmark, ["forest"], numbers[:SCALING_JOB_COUNT], category_count, core_count
        )
    targets = [WORK / f"scores/conventional.{learner}.npz" for learner in PAPER_LEARNERS]
    benchmark.run_snakemake(overrides, *targets)
    timings = build_timing_table(benchmark.run_directory / LOGS)
    show("The conventional method", timings.query("step == 'conventional'"))


def measure_commands(benchmark: Benchmark) -> None:
    """Run the `biomm` subcommands on the test cohort's files."""
    cohort_directory = benchmark.run_directory / WORK / "cohorts/GSE84727"
    samples = pd.read_parquet(cohort_directory / "samples.parquet")
    samples["is_case"] = pd.read_parquet(cohort_directory / "labels.parquet")["label"]
    samples.to_csv(benchmark.run_directory / "samples.csv", index_label="sample")
    matrix_path = benchmark.twin_directory / "GSE84727_normalisedBetas.csv.gz"
    input_options = ["--matrix", matrix_path, "--samples", "samples.csv"]
    (benchmark.run_directory / "drafted.yaml").unlink(missing_ok=True)
    subcommands = {
        "bounds": ["--example", "ancestry"],
        "init": [*input_options, "--name", "drafted", "--outcome", "is_case", "--case", "1.0"],
        "predict": [*input_options, "--model", RESULTS / "model.npz", "-o", "scores.tsv"],
    }
    for subcommand, options in subcommands.items():
        cost = benchmark.run_module("biomm", subcommand, *options)
        print(f"biomm {subcommand}: {cost.wall_seconds:.1f} s, {cost.megabytes:.0f} MB")


PARTS = {"whole": measure_full_run, "commands": measure_commands, "sample": measure_sampled_jobs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part",
        choices=list(PARTS),
        help="run them in this order: `sample` deletes the stage-1 files of `whole`",
    )
    parser.add_argument("twin_directory", type=Path)
    parser.add_argument("run_directory", type=Path)
    options = parser.parse_args()
    options.run_directory.mkdir(parents=True, exist_ok=True)
    PARTS[options.part](Benchmark(options.twin_directory.resolve(), options.run_directory))


if __name__ == "__main__":
    main()
