"""Small studies on disk, and functions that run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

lazy from biomm.simulation.samples import COVARIATES
lazy from biomm.simulation.scenarios import simulate_study

ROOT = Path(__file__).parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
BIOMM = [sys.executable, "-m", "biomm"]


def require(is_available, description):
    """Skip the test; in CI, which installs everything, fail it."""
    if not is_available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {description}")


def require_r(*packages):
    program = "".join(f"library({package});" for package in packages) or "1"
    is_available = (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", program], capture_output=True).returncode
    )
    require(is_available, f"R with {packages}")


def write_study(
    directory,
    seed=0,
    effect="concentrated",
    confounding=0,
    cohorts=("a", "b"),
    sample_counts=(120, 100),
    **settings,
):
    """Write a study whose features are genes, which the sets name directly. Return its config."""
    study = simulate_study(
        seed,
        effect,
        confounding,
        effect_size=4,
        sample_counts=sample_counts,
        site_count=900,
        set_count=8,
    )
    features = np.array([f"g{index:03d}" for index in range(900)])
    for name, table, betas in zip(cohorts, study.sample_tables, study.betas, strict=False):
        pd.DataFrame(betas, features, table.index).to_csv(directory / f"{name}.tsv", sep="\t")
        table[["label", *COVARIATES]].to_csv(
            directory / f"{name}_samples.csv", index_label="sample"
        )
    gene_sets = [
        "\t".join([name, f"set {name}", *features[study.categories.get_rows(index)]])
        for index, name in enumerate(study.categories.ids)
    ]
    (directory / "sets.gmt").write_text("\n".join(gene_sets) + "\n")
    return {
        "name": "study",
        "outcome": {"column": "label", "case": 1},
        "train": cohorts[0],
        "cohorts": {
            name: {"matrix": f"{name}.tsv", "samples": f"{name}_samples.csv"} for name in cohorts
        },
        "annotation": {"gene_sets": "sets.gmt"},
        "stage1": {"bootstraps": 12, "trees": 20, "categories_per_job": 8},
        "stage2": {"trees": 50, "repeats": 4},
    } | settings


def prepare_workflow(directory, config, *arguments):
    """Write `config`, and return the command that runs it."""
    (directory / "study.yaml").write_text(yaml.safe_dump(config))
    return [*SNAKEMAKE, *arguments, "--configfile", "study.yaml"]


def run_command(arguments, directory, fails=False, **options):
    """Return the command's standard output and error."""
    process = subprocess.run(
        list(map(str, arguments)),
        cwd=directory,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )
    assert bool(process.returncode) == fails, process.stdout[-4000:]
    return process.stdout


def run_workflow(directory, config, *arguments, fails=False):
    return run_command(prepare_workflow(directory, config, *arguments), directory, fails)


def read_result(directory, table_name, study_name="study"):
    return pd.read_table(directory / f"results/{study_name}/{table_name}.tsv")


def edit_table(path, transform):
    separator = "\t" if path.suffix == ".tsv" else ","
    transform(pd.read_csv(path, sep=separator, index_col=0)).to_csv(path, sep=separator)


def extract_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
