import numpy as np
import pandas as pd
import pytest

from biomm.data.probes import check_same_build, map_sites_to_genes
from biomm.io.genes import read_genes
from biomm.io.positions import read_positions
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog


@pytest.mark.parametrize("seed", range(5))
def test_map_sites_to_genes_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    sites = pd.DataFrame(
        {"chrom": rng.choice(["1", "2", "3"], 300), "pos": rng.integers(1, 200, 300)},
        [f"s{index}" for index in range(300)],
    )
    genes = pd.DataFrame(
        {
            "gene": list("abcdefgh"),
            "chrom": rng.choice(["1", "2"], 8),
            "start": rng.integers(1, 150, 8),
        }
    )
    genes["end"] = genes["start"] + rng.integers(0, 30, 8)
    pairs = sites.reset_index().merge(genes).query("start - 10 <= pos <= end + 10")
    expected = set(pairs[["index", "gene"]].itertuples(index=False))
    assert set(map_sites_to_genes(sites, genes, flank=10).itertuples(index=False)) == expected


@pytest.fixture(scope="module")
def reference(data):
    positions = read_positions(data / "reference/probes_450k_hg19.tsv.gz")
    return positions, read_genes(data / "reference/genes_hg19_knowngene.tsv.gz")


# Thinning the 450K lowers its clustering to that of EPIC (0.24) and below the MSA's (0.17).
@pytest.mark.parametrize("fraction", [0.7, 0.35])
def test_check_same_build_rejects_other_coordinates(reference, fraction):
    positions, genes = reference
    positions = positions.sample(frac=fraction, random_state=0)
    qc_log = QcLog()
    check_same_build(positions, genes, qc_log)
    assert "control positions" in qc_log.records[0].reason

    offsets = genes["chrom"].rank(method="dense") * 7000
    shifted_genes = genes.assign(start=genes["start"] + offsets, end=genes["end"] + offsets)
    with pytest.raises(InputError, match="seem to be on different genome builds"):
        check_same_build(positions, shifted_genes, qc_log)


@pytest.mark.parametrize(
    ("name", "text", "is_declared"),
    [
        ("sites.csv", "probe,chr,pos_hg38\ncg1,1,5\n", True),
        ("sites.csv", "IlmnID,Genome_Build,CHR,MAPINFO\ncg1_TC21,GRCh38,chr1,5\n", True),
        ("sites.csv", "probe,chr,pos,build\ncg1,1,5,GRCh38/hg38\n", True),
        ("sites_hg19.csv", "probe,chr,pos,build\ncg1,1,5,38.0\n", True),
        ("MSA.hg38.manifest.tsv", "CpG_chrm\tCpG_beg\tProbe_ID\nchr1\t4\tcg1_TC21\n", False),
    ],
)
def test_check_same_build_compares_declared_builds(tmp_path, name, text, is_declared):
    (tmp_path / name).write_text(text)
    (tmp_path / "genes.csv").write_text("symbol,chr,start,end,genome\nA,1,1,9,GRCh37.p13\n")
    tables = (read_positions(tmp_path / name), read_genes(tmp_path / "genes.csv"))
    with pytest.raises(InputError, match="'hg38', 'hg19'"):
        check_same_build(*tables, QcLog(), declared_only=is_declared)
