import numpy as np
import pandas as pd
import pytest

from biomm.io.genes import read_feature_genes, read_feature_lists, read_gene_sets, read_genes
from biomm.utils.errors import InputError

SYMBOLS = ["TP53", "ACTB", "HLA-A", "C4A", "NKX2-1", "C1orf43", "EGFR", "IL6", "MYC", "CD8A"]


def write_file(directory, text, name="input.txt"):
    (directory / name).write_text(text)
    return directory / name


def test_read_genes_txdb(data):
    genes = read_genes(data / "geo/formats/hg19_knownGene_sample.sqlite")
    reference = read_genes(data / "reference/genes_hg19_knowngene.tsv.gz")
    shared = genes.merge(reference, on=["entrez", "chrom"], suffixes=("", "_reference"))
    assert genes.attrs["build"] == "hg19"
    assert len(shared) > 10
    assert (shared["start"] >= shared["start_reference"]).all()
    assert (shared["end"] <= shared["end_reference"]).all()


@pytest.mark.parametrize(
    "text",
    [
        "Gene stable ID version\tGene name\tNCBI gene (formerly Entrezgene) ID\n"
        "ENSG01.3\tA\t1.0\nENSG02.1\tB\t2.0\n",
        "gene_id,gene_name,entrez\nENSG01.3,A,1\nENSG02,B,2\n",
        "gene,symbol,ensembl\n1 /// 2,A /// B,ENSG01 /// ENSG02\n",
    ],
)
def test_read_genes_normalizes_ids(tmp_path, text):
    assert read_genes(write_file(tmp_path, text)).to_dict("list") == {
        "entrez": ["1", "2"],
        "symbol": ["A", "B"],
        "ensembl": ["ENSG01", "ENSG02"],
    }


def test_read_genes_biomart_coordinates(tmp_path):
    text = "Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp)\nA;B,6,10,20\n"
    genes = read_genes(write_file(tmp_path, text))
    assert genes.to_numpy().tolist() == [["A", "6", 10, 20], ["B", "6", 10, 20]]


def test_read_feature_genes_splits_fields(tmp_path):
    text = "ID\tGene Symbol\ncg1_TC21\tA /// B\np\t---\nq\tC, 5001.0\n"
    links = read_feature_genes(write_file(tmp_path, text))
    assert links.to_numpy().tolist() == [["cg1", "A"], ["cg1", "B"], ["q", "C"], ["q", "5001"]]


@pytest.mark.parametrize(
    "description", [None, "", "na", "http://a.org/{}", "pathway", '"de novo {}']
)
@pytest.mark.parametrize(("delimiter", "weight"), [("\t", ""), ("\t", ",1.0"), (",", "")])
@pytest.mark.parametrize("genes", [SYMBOLS, list(map(str, range(5001, 5200)))])
def test_read_gene_sets_round_trip(tmp_path, description, delimiter, weight, genes):
    rng = np.random.default_rng(0)
    expected = {
        f"SET{index}": rng.choice(genes, rng.integers(3, 9), replace=False).tolist()
        for index in range(30)
    }
    lines = []
    for name, members in expected.items():
        descriptions = [] if description is None else [description.format(name)]
        lines.append(delimiter.join([name, *descriptions, *(gene + weight for gene in members)]))
    gene_sets = read_gene_sets(write_file(tmp_path, "\n".join(lines)))
    assert gene_sets.groupby("category")["member"].agg(list).to_dict() == expected


def test_read_gene_sets_joins_a_description_with_a_line_break(tmp_path):
    gene_sets = read_gene_sets(write_file(tmp_path, 'x\t"two\nlines"\tA\ny\tother\tB\n'))
    assert gene_sets.to_numpy().tolist() == [["x", "two lines", "A"], ["y", "other", "B"]]


def test_read_gene_sets_keeps_numeric_descriptions_out_of_the_members(tmp_path):
    text = "".join(f"set {index}\t{900 + index}\t{index % 4}\t7\n" for index in range(20))
    assert set(read_gene_sets(write_file(tmp_path, text))["member"]) == set("01237")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.gmt", "set\tname\tgene\nx\tfirst\tA\nx\tfirst\tB\ny\tsecond\tC\n"),
        ("sets.txt", 'x\t"first\tA\tB"\ny\tsecond\tC\n'),
        ("sets.gmx", "x\ty\nfirst\tsecond\nA\tC\nB\t\n"),
    ],
)
def test_read_gene_sets_layouts(tmp_path, name, text):
    expected = [["x", "first", "A"], ["x", "first", "B"], ["y", "second", "C"]]
    gene_sets = read_gene_sets(write_file(tmp_path, text, name))
    assert gene_sets[["category", "name", "member"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\t\tA\tB\nx\t\tC\tD\n", "more than one set named 'x'"),
        ("x\t\tA\ny na B C\nz\t\tD\n", "'y na B C' has no tabs"),
        ("x,y,z\nA,B,C\n,D,E\n", "no set name"),
    ],
)
def test_read_gene_sets_rejects_ambiguous_files(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_gene_sets(write_file(tmp_path, text))


@pytest.mark.parametrize("ids", [["cg00000001", "cg00000002"], ["TP53", "MYC"], ["7157", "4609"]])
@pytest.mark.parametrize(
    "template",
    [
        "{}\n{}",
        'probe,reason\r\n"{}",snp\r\n {} \r\n\r\n',
        '"","x"\n"1","{}"\n"2","{}"\n',
        '"x"\n"1" "{}"\n"2" "{}"\n',
        '"x"\n"1"\t"{}"\n"2"\t"{}"\n',
        ",0\n0,{}\n1,{}\n",
        "# source: a, b\n{}, {}\n",
    ],
)
def test_read_feature_lists(tmp_path, ids, template):
    path = write_file(tmp_path, template.format(*ids))
    assert read_feature_lists([path]) - {"probe", "x", "0"} == set(ids)


def test_read_feature_lists_finds_probes_in_a_workbook(tmp_path):
    table = pd.DataFrame({"chr": ["chr1", "chr2"], "id": ["cg00000001_TC21", "cg00000002_BC11"]})
    table.to_excel(tmp_path / "list.xlsx", index=False)
    assert read_feature_lists([tmp_path / "list.xlsx"]) == {"id", "cg00000001", "cg00000002"}


@pytest.mark.parametrize("names", [["Wnt signaling", "Apoptosis", "Repair"], ["WNT", "P53", "MMR"]])
def test_sets_in_columns_are_refused_unless_the_extension_says_so(tmp_path, names):
    members = [
        ["CTNNB1", "APC", "AXIN1", "GSK3B", "LEF1"],
        ["BAX", "TP53", "FAS", "BID", "BAD", "CASP3"],
        ["MLH1"],
    ]
    table = pd.DataFrame(dict(zip(names, map(pd.Series, members), strict=True)))
    table.to_csv(tmp_path / "sets.csv", index=False)
    with pytest.raises(InputError, match="one set a column"):
        read_gene_sets(tmp_path / "sets.csv")
    sets = read_gene_sets((tmp_path / "sets.csv").rename(tmp_path / "sets.gmx"))
    assert sets.groupby("category", sort=False)["member"].agg(list).tolist() == members
