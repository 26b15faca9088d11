import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from helpers import require

from biomm.data import MAIN_LAYER
from biomm.data.annotation import AnnotationFiles, read_annotation
from biomm.data.config import AnnotationConfig
from biomm.data.mapping import build_category_mapping, list_feature_genes, map_features
from biomm.io.bioconductor import read_go
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

R_LIBRARY = Path("/usr/lib/R/site-library")  # where Debian installs Bioconductor's packages
ORG_DATABASE = R_LIBRARY / "org.Hs.eg.db/extdata/org.Hs.eg.sqlite"
GO_DATABASE = R_LIBRARY / "GO.db/extdata/GO.sqlite"
GENE_TABLE = "entrez,symbol,ensembl\n1,AAA,ENSG01\n2,BBB,ENSG02\n3,CCC,ENSG03\n"


def map_from_texts(directory, features, texts):
    """Return (category, feature) pairs. `texts` has the content of each file, named <key>.*."""
    for name, text in texts.items():
        (directory / name).write_text(text)
    files = AnnotationFiles(**{Path(name).stem: directory / name for name in texts})
    config = AnnotationConfig(min_genes=1)
    annotation, _ = read_annotation(files, config)
    pairs = map_features(annotation, features, config)
    return sorted(zip(pairs["category"], pairs["feature"], strict=True))


@pytest.mark.parametrize(
    "features", [["AAA", "BBB", "CCC"], ["1", "2", "3"], ["ENSG01.4", "ENSG02.1", "ENSG03"]]
)
@pytest.mark.parametrize(
    "gene_sets",
    [
        {"gene_sets.gmt": "x\tfirst\t1\t2\ny\thttp://link\t3\t\t\n"},
        {"gene_sets.gmt": "x\tna\tAAA\tBBB\tAAA\r\n\r\ny\t\tCCC\r\n"},
        {"gene_sets.csv": "gene,pathway\nAAA,x\nBBB,x\nCCC,y\n"},
        {"gene_sets.tsv": "x\t1\nx\t2\ny\t3\n"},
    ],
)
def test_map_features_translates_gene_ids(tmp_path, features, gene_sets):
    pairs = map_from_texts(tmp_path, features, gene_sets | {"genes.csv": GENE_TABLE})
    assert pairs == list(zip("xxy", features, strict=True))


def test_map_features_with_feature_gene_table(tmp_path):
    texts = {
        "gene_sets.gmt": "x\t\tAAA\ny\t\tBBB\n",
        "feature_genes.tsv": "probe\tgene\np\tAAA;BBB\nq\tBBB\nr\t\n",
    }
    assert map_from_texts(tmp_path, ["p", "q", "r"], texts) == [("x", "p"), ("y", "p"), ("y", "q")]


def test_map_features_reports_mismatched_id_types(tmp_path):
    with pytest.raises(InputError, match=r"Features look like 'AAA'.*genes like '1'"):
        map_from_texts(tmp_path, ["AAA"], {"gene_sets.gmt": "x\t\t1\t2\n"})


def test_map_features_links_each_gene_of_a_feature_name(tmp_path):
    pairs = map_from_texts(tmp_path, ["A /// B", "C"], {"gene_sets.gmt": "x\t\tA\ny\t\tB\tC\n"})
    assert pairs == [("x", "A /// B"), ("y", "A /// B"), ("y", "C")]


def test_map_features_rejects_tables_that_match_few_ids(tmp_path):
    features = [f"GENE{index}" for index in range(40)]
    respelled = [*features[:8], *map(str.title, features[8:])]
    with pytest.raises(InputError, match=r"gene_sets.gmt matches 8 .* 'Gene10'.* 'GENE10'"):
        map_from_texts(tmp_path, features, {"gene_sets.gmt": "x\t\t" + "\t".join(respelled)})
    keys = [*features[:2], *(f"{name}_at" for name in features[2:])]
    texts = {
        "gene_sets.gmt": "x\t\tA\n",
        "feature_genes.csv": "feature,gene\n" + "".join(f"{key},A\n" for key in keys),
    }
    with pytest.raises(InputError, match=r"feature_genes.csv matches 2 .* 'GENE10_at'.* 'GENE10'"):
        map_from_texts(tmp_path, features, texts)


@pytest.mark.parametrize(
    ("is_dropped", "expected_genes", "expected_log"),
    [(False, ["720", "9"], []), (True, ["9"], ["720"])],
)
def test_read_annotation_keeps_genes_with_haplotype_copies(
    tmp_path, is_dropped, expected_genes, expected_log
):
    with closing(sqlite3.connect(tmp_path / "txdb.sqlite")) as connection:
        connection.executescript(
            """
            CREATE TABLE metadata (name, value);
            CREATE TABLE gene (gene_id, _tx_id);
            CREATE TABLE transcript (_tx_id, tx_chrom, tx_strand, tx_start, tx_end);
            INSERT INTO gene VALUES (720, 1), (720, 2), (9, 3), (9, 4);
            INSERT INTO transcript VALUES (1, 'chr6', '+', 500, 600),
                (2, 'chr6_cox_hap2', '+', 10, 20), (3, 'chr1', '-', 1, 5), (4, 'chr1', '-', 50, 60);
            """
        )
    (tmp_path / "sites.csv").write_text("probe,chr,pos\na,6,550\nb,1,30\nc,6,100\n")
    (tmp_path / "sets.gmt").write_text("x\t\t720\t9\n")
    files = AnnotationFiles(
        tmp_path / "sets.gmt", genes=tmp_path / "txdb.sqlite", positions=tmp_path / "sites.csv"
    )
    qc_log = QcLog()
    config = AnnotationConfig(flank=0, drop_multi_locus_genes=is_dropped)
    annotation, _ = read_annotation(files, config, qc_log)
    assert sorted(annotation.links["gene"]) == expected_genes
    assert [row.item for row in qc_log.records if row.code == "multi_locus_gene"] == expected_log


@pytest.mark.slow
def test_build_category_mapping_matches_oracle_sizes(data, tmp_path):
    require(ORG_DATABASE.exists(), "Debian's r-bioc-org.hs.eg.db and r-bioc-go.db")
    with tarfile.open(tmp_path / "GO.db.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(GO_DATABASE, "GO.db/inst/extdata/GO.sqlite")
    files = AnnotationFiles(
        gene_sets=ORG_DATABASE,
        names=tmp_path / "GO.db.tar.gz",
        genes=data / "reference/genes_hg19_knowngene.tsv.gz",
        positions=data / "reference/probes_450k_hg19.tsv.gz",
    )
    config = AnnotationConfig()
    annotation, positions = read_annotation(files, config)
    features = sorted(positions.index[~positions["chrom"].isin(["X", "Y"])])

    table = build_category_mapping(
        {MAIN_LAYER: annotation}, {MAIN_LAYER: features}, {MAIN_LAYER: config}
    ).names

    oracle = pd.read_table(data / "oracles/category_sizes.tsv.gz").sort_values("go_id")
    assert len(oracle) == 2757
    assert (
        table[["category", "n_genes", "n_features"]].to_numpy().tolist()
        == oracle[["go_id", "n_genes", "n_cpgs"]].to_numpy().tolist()
    )
    assert table.set_index("category")["name"]["GO:0007416"] == "synapse assembly"


@pytest.mark.slow
def test_read_go_propagation_adds_members():
    require(ORG_DATABASE.exists(), "Debian's r-bioc-org.hs.eg.db")
    direct, _ = read_go(ORG_DATABASE, ["MF", "CC"], propagated=False)
    propagated, _ = read_go(ORG_DATABASE, ["MF", "CC"], propagated=True)
    assert set(direct.itertuples(index=False)) < set(propagated.itertuples(index=False))


def test_list_feature_genes_includes_genes_outside_the_sets(tmp_path):
    texts = {
        "gene_sets.gmt": "set\t\t1\n",
        "genes.csv": GENE_TABLE,
        "feature_genes.csv": "feature,gene\ncg1,BBB\ncg1,AAA\ncg2,CCC\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    files = AnnotationFiles(**{Path(name).stem: tmp_path / name for name in texts})
    annotation, _ = read_annotation(files, AnnotationConfig())
    genes = list_feature_genes(annotation, ["cg3", "cg2", "cg1"])
    assert genes.fillna("").tolist() == ["", "CCC", "AAA, BBB"]
