"""Simulate a small genome: sites, genes and gene sets."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.data.categories import Categories

AUTOSOME_COUNT = 4
GENE_SPACING = 200_000
GENE_LENGTH = 30_000
UPSTREAM_LENGTH = 10_000
INTERGENIC_OFFSET = 100_000
INTERGENIC_FRACTION = 0.2
X_SITE_SPACING = 1000
MIN_SET_GENES = 10
MAX_SET_GENES = 25
NO_GENE = -1


class Genome(NamedTuple):
    sites: pd.DataFrame  # by probe: chrom, pos and gene (a row index of `genes`, or NO_GENE)
    genes: pd.DataFrame  # entrez, symbol, chrom, start, end
    gene_sets: dict[str, np.ndarray]  # row indices of `genes`

    def build_categories(self) -> Categories:
        """Return the site indices of each gene set."""
        site_genes = self.sites["gene"].to_numpy()
        return Categories.from_mapping(
            {
                set_id: np.flatnonzero(np.isin(site_genes, gene_indices))
                for set_id, gene_indices in self.gene_sets.items()
            }
        )


def _build_genes(gene_count: int) -> pd.DataFrame:
    indices = np.arange(gene_count)
    starts = GENE_SPACING * (indices // AUTOSOME_COUNT + 1)
    return pd.DataFrame(
        {
            "entrez": (indices + 1001).astype(str),
            "symbol": [f"TOY{index + 1}" for index in indices],
            "chrom": (indices % AUTOSOME_COUNT + 1).astype(str),
            "start": starts,
            "end": starts + GENE_LENGTH,
        }
    )


def _simulate_sites(
    rng: np.random.Generator, genes: pd.DataFrame, site_count: int, x_site_count: int
) -> pd.DataFrame:
    """Give each gene one site, and distribute the other autosomal sites at random."""
    gene_count = len(genes)
    random_genes = rng.integers(gene_count, size=site_count - gene_count)
    nearest_genes = np.concatenate([np.arange(gene_count), random_genes])
    is_intergenic = rng.random(site_count) < INTERGENIC_FRACTION / (1 - gene_count / site_count)
    is_intergenic[:gene_count] = False
    offsets = rng.integers(-UPSTREAM_LENGTH, GENE_LENGTH, site_count)
    offsets[is_intergenic] += INTERGENIC_OFFSET
    positions = genes["start"].to_numpy()[nearest_genes] + offsets
    x_positions = GENE_SPACING + X_SITE_SPACING * np.arange(x_site_count)
    return pd.DataFrame(
        {
            "chrom": [*genes["chrom"][nearest_genes], *["X"] * x_site_count],
            "pos": [*positions, *x_positions],
            "gene": [*np.where(is_intergenic, NO_GENE, nearest_genes), *[NO_GENE] * x_site_count],
        },
        index=[f"cg9{index:07d}" for index in range(site_count + x_site_count)],
    )


def simulate_genome(
    rng: np.random.Generator,
    site_count: int,
    gene_count: int,
    set_count: int,
    x_site_count: int = 0,
) -> Genome:
    """Simulate `site_count` autosomal sites, and `set_count` gene sets that may overlap."""
    genes = _build_genes(gene_count)
    sites = _simulate_sites(rng, genes, site_count, x_site_count)
    gene_sets = {}
    for set_index in range(set_count):
        member_count = rng.integers(MIN_SET_GENES, MAX_SET_GENES + 1)
        gene_indices = rng.choice(gene_count, member_count, replace=False)
        gene_sets[f"SIM:{set_index + 1:04d}"] = np.sort(gene_indices)
    return Genome(sites, genes, gene_sets)
