import gzip

import pandas as pd
import pytest

from biomm.io.positions import read_positions
from biomm.utils.errors import InputError

SOFT_FAMILY = """^PLATFORM = GPL1
!Platform_title = toy
#ID = probe
#CHR = chromosome
#MAPINFO = position
!platform_table_begin
ID\tCHR\tMAPINFO
cg1\t1\t100
cg2\tX\t200
rs1\t\t
!platform_table_end
^SAMPLE = GSM1
!Sample_title = 007 blood
"""
EXPECTED = {"cg1": {"chrom": "1", "pos": 100}, "cg2": {"chrom": "X", "pos": 200}}


def test_read_positions_soft_family(tmp_path):
    path = tmp_path / "family.soft.gz"
    path.write_bytes(gzip.compress(SOFT_FAMILY.encode()))
    assert read_positions(path).to_dict("index") == EXPECTED


def test_read_positions_workbook(tmp_path):
    path = tmp_path / "positions.xlsx"
    pd.DataFrame.from_dict(EXPECTED, orient="index").to_excel(path, index_label="probe")
    assert read_positions(path).to_dict("index") == EXPECTED


def test_read_positions_manifest(data):
    positions = read_positions(data / "geo/formats/manifest450k_cut_11_columns.csv")
    reference = read_positions(data / "reference/probes_450k_hg19.tsv.gz")
    assert len(positions) > 5
    pd.testing.assert_frame_equal(positions, reference.loc[positions.index])


def test_read_positions_rejects_soft_without_table(data):
    with pytest.raises(InputError, match="without a platform table"):
        read_positions(data / "geo/formats/GPL13534_soft_header_cut.txt")


@pytest.mark.parametrize(
    "text",
    [
        "CpG_chrm\tCpG_beg\tCpG_end\tProbe_ID\nNA\tNA\tNA\tcg1_BC11\nchr1\t99\t101\tcg1_TC21\n"
        "chr1\t99\t101\tcg1_TC110\nchrX\t199\t201\tcg2_BC21\nNA\tNA\tNA\tctl_10609447_NEGATIVE\n",
        "Illumina, Inc.\n[Assay],,\nIlmnID,Name,Note,CHR,MAPINFO,CHR_37,MAPINFO_37\n"
        'cg1_TC21,cg1,"5 prime,chr1,100,1,7\ncg1_BC21,cg1,,chr1,101,1,7\ncg2_TC11,cg2,,X,200,X,7\n'
        "cg3_TC11,cg3,,chr0,0,,\n[Controls],,\n21630339,STAINING,Green,1,1\n",
    ],
)
def test_read_positions_collapses_replicates_to_one_based_sites(tmp_path, text):
    (tmp_path / "manifest").write_text(text)
    assert read_positions(tmp_path / "manifest").to_dict("index") == EXPECTED
