"""Map sites to nearby genes, and check that both are on the same genome build."""

import numpy as np
import pandas as pd
import pyranges

from biomm.io.builds import get_build, normalize_build
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog

# The enrichment check applies only to a full methylation array, whose probes are clustered.
MIN_ARRAY_PROBES = 20_000
MIN_ARRAY_GENES = 2_000
MIN_CLUSTERED_FRACTION = 0.1  # the arrays have 0.17 (MSA) to 0.29 (450K)
CLUSTER_DISTANCE = 100  # bases, as are the next two
PROMOTER_RADIUS = 300
CONTROL_OFFSET = 50_000
MIN_PROMOTER_ENRICHMENT = 1.8  # about 1.1 on the wrong build, and 3 or more on the right one


def _build_ranges(
    chromosomes: pd.Series, starts: np.ndarray, ends: np.ndarray, index_column: str
) -> pyranges.PyRanges:
    """Convert closed, 1-based intervals to ranges that carry their row in `index_column`."""
    columns = {
        "Chromosome": chromosomes.to_numpy(object),
        "Start": np.maximum(starts - 1, 0),
        "End": ends,
        index_column: np.arange(len(chromosomes)),
    }
    return pyranges.PyRanges(pd.DataFrame(columns))


def map_sites_to_genes(positions: pd.DataFrame, genes: pd.DataFrame, flank: int) -> pd.DataFrame:
    """Return each (feature, gene) with start - flank <= pos <= end + flank, all 1-based."""
    if "chrom" not in genes:
        raise InputError(
            f"{genes.attrs['source']} needs the columns chrom, start and end to map sites to genes."
        )
    genes = genes.dropna(subset=["chrom", "start", "end"])
    starts, ends = np.sort(genes[["start", "end"]].to_numpy(np.int64), axis=1).T
    windows = _build_ranges(genes["chrom"], starts - flank, ends + flank, "gene")
    site_positions = positions["pos"].to_numpy(np.int64)
    sites = _build_ranges(positions["chrom"], site_positions, site_positions, "site")
    overlaps = sites.join(windows).df
    if overlaps.empty:
        return pd.DataFrame({"feature": [], "gene": []}, dtype=str)
    links = {
        "feature": positions.index[overlaps["site"]],
        "gene": genes["gene"].array[overlaps["gene"]],
    }
    return pd.DataFrame(links).drop_duplicates()


def _count_covered_gene_ends(
    probe_positions: dict[str, np.ndarray], genes: pd.DataFrame, offset: int
) -> int:
    """Count the gene ends that, shifted by `offset`, have a probe within `PROMOTER_RADIUS`."""
    count = 0
    for chromosome, table in genes.groupby("chrom"):
        ends = table[["start", "end"]].to_numpy().ravel() + offset
        probes = probe_positions.get(str(chromosome), np.empty(0))
        lower_indices = np.searchsorted(probes, ends - PROMOTER_RADIUS)
        upper_indices = np.searchsorted(probes, ends + PROMOTER_RADIUS)
        count += int((upper_indices > lower_indices).sum())
    return count


def _compute_promoter_enrichment(positions: pd.DataFrame, genes: pd.DataFrame) -> float | None:
    """Return how much more often gene ends than control positions have a probe nearby.

    Illumina's probes target promoters. Returns None unless `positions` are a full array's.
    """
    probes = positions[positions.index.str.startswith("cg")]
    if len(probes) < MIN_ARRAY_PROBES or "chrom" not in genes:
        return None
    probe_positions = {str(name): np.sort(table["pos"]) for name, table in probes.groupby("chrom")}
    distances = np.concatenate([np.diff(values) for values in probe_positions.values()])
    is_clustered = np.mean(distances < CLUSTER_DISTANCE) >= MIN_CLUSTERED_FRACTION
    if not is_clustered or genes["chrom"].count() < MIN_ARRAY_GENES:
        return None
    control_counts = [
        _count_covered_gene_ends(probe_positions, genes, offset)
        for offset in (-CONTROL_OFFSET, CONTROL_OFFSET)
    ]
    covered_count = _count_covered_gene_ends(probe_positions, genes, offset=0)
    return covered_count / max(sum(control_counts) / 2, 1)


def check_same_build(
    positions: pd.DataFrame, genes: pd.DataFrame, qc_log: QcLog, declared_only: bool = False
) -> None:
    """Compare the declared builds, then those in the file names, then the coordinates."""
    sources = f"{positions.attrs['source']} and {genes.attrs['source']}"
    builds = [
        normalize_build(table.attrs.get("build")) if declared_only else get_build(table)
        for table in (positions, genes)
    ]
    if all(builds) and builds[0] != builds[1]:
        raise InputError(
            f"{sources} are on different genome builds: {format_examples(builds)}. Set "
            "annotation.genes to the positions' build: source:txdb_hg19 or source:txdb_hg38."
        )
    enrichment = None if declared_only else _compute_promoter_enrichment(positions, genes)
    if enrichment is not None:
        reason = (
            f"gene ends have a probe nearby {enrichment:.1f} times as often as control positions"
        )
        if enrichment < MIN_PROMOTER_ENRICHMENT:
            raise InputError(
                f"{sources} seem to be on different genome builds: {reason}, and at least "
                f"{MIN_PROMOTER_ENRICHMENT} is expected. If both are on the same build, set "
                "annotation.check_build to false."
            )
        qc_log.add("check", ["genome build"], "done", reason, code="build_checked")
    elif all(builds):
        reason = f"positions and genes both declare {builds[0]}"
        qc_log.add("check", ["genome build"], "done", reason, code="build_checked")
    else:
        reason = "positions or genes declare no build, and their coordinates were not compared"
        qc_log.add("check", ["genome build"], "skipped", reason, code="build_unchecked")
