"""The file names of the demo, which the rules need before the files are written."""

from biomm.simulation.config import SimulationConfig

ANNOTATION_FILES = {
    "positions": "toy_manifest.csv.gz",
    "genes": "toy_genes.tsv",
    "gene_sets": "toy_sets.gmt",
}
REFERENCE_FILES = {
    "smoking": "toy_smoking.RData",
    "cells": "toy_cells.rda",
    "clock": "toy_clock.csv",
}
SERIES_MATRIX_FILE = "{accession}_series_matrix.txt.gz"
BETAS_FILE = "{accession}_betas.csv.gz"


def list_simulated_files(config: SimulationConfig) -> list[str]:
    """Return the name of every file that `write_demo` writes."""
    series_files = [
        template.format(accession=accession)
        for accession in config.series
        for template in (SERIES_MATRIX_FILE, BETAS_FILE)
    ]
    return [*ANNOTATION_FILES.values(), *REFERENCE_FILES.values(), *series_files]
