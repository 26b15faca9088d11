"""Write the demo's input files: confounded cohorts with an effect in a few categories."""

from pathlib import Path

import numpy as np
import pandas as pd

from biomm.data.covariates.references import read_references
from biomm.simulation.config import SimulationConfig
from biomm.simulation.genome import NO_GENE, Genome, simulate_genome
from biomm.simulation.geo_files import write_betas, write_manifest, write_series_matrix
from biomm.simulation.methylome import (
    choose_sites,
    simulate_mean_betas,
    simulate_methylome,
    simulate_traits,
)
from biomm.simulation.names import ANNOTATION_FILES, BETAS_FILE, REFERENCE_FILES, SERIES_MATRIX_FILE
from biomm.simulation.references import write_references
from biomm.simulation.samples import simulate_samples
from biomm.utils.files import StrPath, write_text
from biomm.utils.rng import create_rng

X_SITE_COUNT = 40
SITES_PER_GENE = 4
PLANTED_SITE_FRACTION = 0.4
MISSING_AGE_FRACTION = 0.05


def _write_annotation(directory: Path, genome: Genome, planted_indices: np.ndarray) -> None:
    write_manifest(directory / ANNOTATION_FILES["positions"], genome.sites)
    write_text(directory / ANNOTATION_FILES["genes"], genome.genes.to_csv(sep="\t", index=False))
    lines = []
    for set_index, (set_id, gene_indices) in enumerate(genome.gene_sets.items()):
        description = f"simulated process {set_index + 1}"
        if set_index in planted_indices:
            description += " (planted)"
        lines.append("\t".join([set_id, description, *genome.genes["entrez"][gene_indices]]) + "\n")
    write_text(directory / ANNOTATION_FILES["gene_sets"], "".join(lines))


def _write_samples(
    directory: Path, accession: str, samples: pd.DataFrame, rng: np.random.Generator
) -> None:
    """Write a series matrix with the defects of the real ones: missing and implausible ages."""
    is_age_missing = rng.random(len(samples)) < MISSING_AGE_FRACTION
    ages = samples["age"].astype(int).astype(str).mask(is_age_missing, "NA")
    ages.iloc[0] = "891"  # 89.1 without its decimal point, as in GSE80417
    characteristics = {
        "Sex": samples["sex"].map({1: "M", 0: "F"}),
        "age": ages,
        "disease status": samples["label"] + 1,
    }
    fields = {
        "title": [f"simulated blood {index + 1}" for index in range(len(samples))],
        "geo_accession": [f"GSM{accession[3:]}{index:05d}" for index in range(len(samples))],
        "description": list(samples.index),
    }
    path = directory / SERIES_MATRIX_FILE.format(accession=accession)
    write_series_matrix(path, accession, fields, pd.DataFrame(characteristics))


def write_demo(directory: StrPath, config: SimulationConfig) -> None:
    """Write the files of `list_simulated_files(config)` into `directory`."""
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    rng = create_rng(config.seed, "demo")
    gene_count = config.sites // SITES_PER_GENE
    genome = simulate_genome(rng, config.sites, gene_count, config.sets, X_SITE_COUNT)
    sites = genome.sites
    categories = genome.build_categories()
    methylome = simulate_methylome(rng, simulate_mean_betas(rng, sites.index))
    planted_indices = rng.choice(config.sets, config.planted, replace=False)
    for category_index in planted_indices:
        site_indices = choose_sites(rng, categories.get_rows(category_index), PLANTED_SITE_FRACTION)
        methylome.plant_effect("disease", site_indices, config.effect, rng)
    _write_annotation(directory, genome, planted_indices)

    write_references(directory, sites.index[sites["gene"] == NO_GENE], rng)
    reference_paths = {kind: directory / name for kind, name in REFERENCE_FILES.items()}
    methylome.set_reference_markers(**read_references(reference_paths))
    methylome.set_sex_markers(sites.index[sites["chrom"] == "X"])

    for cohort_index, (accession, sample_count) in enumerate(config.series.items()):
        samples = simulate_samples(rng, sample_count, config.confounding, cohort_index)
        _write_samples(directory, accession, samples, rng)
        # As on GEO, the beta columns are not in the order of the series matrix.
        samples = samples.iloc[rng.permutation(sample_count)]
        betas = methylome.simulate_betas(simulate_traits(samples, rng), rng)
        path = directory / BETAS_FILE.format(accession=accession)
        write_betas(path, list(samples.index), [(list(sites.index), betas)])
