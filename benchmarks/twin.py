"""Write a simulated twin of the paper's study, under the real file names, to serve as a `mirror`.

The samples, covariates, probes and mean betas are real. The betas are simulated.
"""

import argparse
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml

from benchmarks.common import DATA
from biomm.data.annotation import AnnotationFiles, read_annotation
from biomm.data.config import AnnotationConfig
from biomm.data.covariates.references import read_references
from biomm.io.positions import read_positions
from biomm.io.store import iter_blocks
from biomm.simulation.geo_files import write_betas, write_manifest, write_series_matrix
from biomm.simulation.methylome import (
    COVARIATE_MOMENTS,
    Methylome,
    simulate_methylome,
    simulate_traits,
)
from biomm.utils.rng import create_rng


class Series(NamedTuple):
    accession: str
    supplement: str
    covariate_file: str
    probe_count: int
    outcome_key: str
    has_sex_chromosomes: bool


SERIES = (
    Series(
        accession="GSE80417",
        supplement="normalizedBetas.csv.gz",
        covariate_file="AdditionalCovariatesUCL.csv",
        probe_count=483_636,
        outcome_key="disease status",
        has_sex_chromosomes=True,
    ),
    Series(
        accession="GSE84727",
        supplement="normalisedBetas.csv.gz",
        covariate_file="AdditionalCovariatesAberdeen.csv",
        probe_count=420_374,
        outcome_key="disease_status",
        has_sex_chromosomes=False,
    ),
)
REFERENCE_FILES = {
    "smoking": "Illig_data.RData",
    "cells": "modelBloodCoef.rda",
    "clock": "13059_2013_3156_MOESM23_ESM.csv",
}
MANIFEST_FILE = "GPL13534_HumanMethylation450_15017482_v.1.1.csv.gz"
GENES_PATH = DATA / "reference/genes_hg19_knowngene.tsv.gz"
GENE_SETS_PATH = DATA / "reference/go_bp_2022.gmt.gz"
PLANTED_CATEGORIES = ("GO:0007416", "GO:0048167", "GO:0007212")
PLANTED_SITE_FRACTION = 0.15
EFFECT_SIZE = 0.15
MIN_NON_REFERENCE_PROBES = 500


def _choose_planted_sites(
    manifest_path: Path, sites: pd.Index, rng: np.random.Generator
) -> np.ndarray:
    files = AnnotationFiles(gene_sets=GENE_SETS_PATH, genes=GENES_PATH, positions=manifest_path)
    annotation, _ = read_annotation(files, AnnotationConfig(flank=20_000, check_build=False))
    members = annotation.members[annotation.members["category"].isin(PLANTED_CATEGORIES)]
    is_member = sites.isin(members.merge(annotation.links)["feature"])
    return np.flatnonzero(is_member & (rng.random(len(sites)) < PLANTED_SITE_FRACTION))


def _write_samples(directory: Path, series: Series, phenotypes: pd.DataFrame) -> None:
    fields = {"title": phenotypes["title"], "geo_accession": phenotypes["gsm"]}
    characteristics = pd.DataFrame(
        {
            "Sex": phenotypes["sex"],
            "age": phenotypes["age"],
            series.outcome_key: phenotypes["disease_status"],
        }
    )
    if series.accession == "GSE80417":
        fields["description"] = phenotypes["sentrix_id"]
    else:
        characteristics.insert(0, "sentrixids", phenotypes["sentrix_id"])
    path = directory / f"{series.accession}_series_matrix.txt.gz"
    write_series_matrix(path, series.accession, fields, characteristics)


def _build_sample_table(
    series: Series, phenotypes: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the real covariates and labels in shuffled order, with missing ages simulated."""
    phenotypes = phenotypes.set_index("sentrix_id").sample(frac=1, random_state=0)
    covariates = pd.read_csv(DATA / "upstream" / series.covariate_file, index_col="Basename")
    samples = covariates.loc[phenotypes.index]
    ages = pd.to_numeric(phenotypes["age"], errors="coerce")
    simulated_ages = pd.Series(rng.normal(45, 12, len(ages)), ages.index)
    samples["age"] = ages.where(ages < 120, simulated_ages)
    smoking_scores = samples["smokingScore"]
    samples["smoking"] = smoking_scores - smoking_scores.mean() + COVARIATE_MOMENTS["smoking"].mean
    samples["sex"] = (phenotypes["sex"] == "M").astype(float)
    samples["label"] = phenotypes["disease_status"].astype(int) - 1
    return samples


def _write_series(
    directory: Path, series: Series, methylome: Methylome, site_indices: np.ndarray
) -> None:
    rng = create_rng(0, series.accession)
    phenotype_path = DATA / f"geo/real/{series.accession}_pheno.tsv"
    phenotypes = pd.read_table(phenotype_path, dtype=str, keep_default_na=False)
    _write_samples(directory, series, phenotypes)
    samples = _build_sample_table(series, phenotypes, rng)
    traits = simulate_traits(samples, rng)
    index_blocks = (site_indices[rows] for rows in iter_blocks(len(site_indices), len(samples)))
    blocks = (
        (list(methylome.means.index[indices]), methylome.simulate_betas(traits, rng, indices))
        for indices in index_blocks
    )
    write_betas(directory / f"{series.accession}_{series.supplement}", list(samples.index), blocks)


def _read_mean_betas(sites: pd.Index) -> pd.Series:
    means = pd.read_table(DATA / "reference/probe_means.tsv.gz", index_col=0)
    return means.bfill(axis=1).iloc[:, 0].reindex(sites).fillna(0.5).clip(0.02, 0.98)


def write_twin(directory: Path, every: int = 1) -> dict[str, object]:
    """Write the twin, and return the config keys that point the paper's run at it.

    It has every `every`-th probe, and all probes of the covariate estimators.
    """
    directory.mkdir(parents=True, exist_ok=True)
    for path in (DATA / "upstream").iterdir():
        shutil.copyfile(path, directory / path.name)
    rng = create_rng(0, "twin")
    references = read_references({kind: directory / name for kind, name in REFERENCE_FILES.items()})
    reference_probes = [probe for table in references.values() for probe in table.index]
    sites = read_positions(DATA / "reference/probes_450k_hg19.tsv.gz").sort_index()
    sites = sites[sites.index.isin(reference_probes) | (np.arange(len(sites)) % every == 0)]
    write_manifest(directory / MANIFEST_FILE, sites)

    methylome = simulate_methylome(rng, _read_mean_betas(sites.index))
    planted_indices = _choose_planted_sites(directory / MANIFEST_FILE, sites.index, rng)
    methylome.plant_effect("disease", planted_indices, EFFECT_SIZE, rng)
    methylome.set_reference_markers(**references)
    methylome.set_sex_markers(sites.index[sites["chrom"] == "X"][::4])

    # A series takes its probes in this order: those of the references, then the rest at random.
    is_reference = sites.index.isin(reference_probes)
    order = np.lexsort((rng.random(len(sites)), ~is_reference))
    is_autosomal = ~sites["chrom"].isin(["X", "Y"]).to_numpy()
    min_probe_count = is_reference.sum() + MIN_NON_REFERENCE_PROBES
    with ProcessPoolExecutor(len(SERIES)) as pool:
        futures = []
        for series in SERIES:
            candidates = order if series.has_sex_chromosomes else order[is_autosomal[order]]
            site_indices = np.sort(candidates[: max(series.probe_count // every, min_probe_count)])
            futures.append(pool.submit(_write_series, directory, series, methylome, site_indices))
        for future in futures:
            future.result()
    annotation = {"genes": str(GENES_PATH.resolve()), "gene_sets": str(GENE_SETS_PATH.resolve())}
    return {"mirror": str(directory.resolve()), "annotation": annotation}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--every", type=int, default=1, help="keep every n-th probe")
    options = parser.parse_args()
    config = write_twin(options.directory, options.every)
    config_path = options.directory / "twin.yaml"
    config_path.write_text(yaml.safe_dump(config))
    print(f"Run: snakemake --configfile config/paper.yaml {config_path}")


if __name__ == "__main__":
    main()
