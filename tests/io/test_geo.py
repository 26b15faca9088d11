import gzip

import pytest

from biomm.io.geo import read_geo_samples
from biomm.utils.errors import InputError


@pytest.mark.parametrize(
    "name",
    [
        "GSE111933_series_matrix",
        "GSE87571_series_matrix",
        "GSE158089_series_matrix_cut",
        "GSE41169_series_matrix_cut_edited",
    ],
)
def test_read_geo_samples_assigns_characteristics_by_key(data, name):
    path = data / f"geo/formats/{name}.txt.gz"
    table = read_geo_samples(path)
    rows = [
        line.split("\t")[1:]
        for line in gzip.decompress(path.read_bytes()).decode().splitlines()
        if line.startswith("!Sample_characteristics_ch1")
    ]
    expected = [
        (sample_index, *field.strip('"').split(": ", 1))
        for row in rows
        for sample_index, field in enumerate(row)
        if ": " in field
    ]
    assert expected
    for sample_index, key, value in expected:
        assert table[key].fillna("NA").iloc[sample_index] == value.strip()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_read_geo_samples_encodings(tmp_path, encoding):
    path = tmp_path / "family.soft"
    path.write_text("^SAMPLE = GSM1\n!Sample_characteristics_ch1 = site: Köln\n", encoding)
    assert read_geo_samples(path)["site"].tolist() == ["Köln"]


def test_read_geo_samples_rejects_file_without_samples(data):
    with pytest.raises(InputError, match="describes no sample"):
        read_geo_samples(data / "geo/formats/GSE105845_family_cut.soft")


def test_read_geo_samples_channels_and_repeated_keys(tmp_path):
    lines = [
        ["!Series_title", "toy"],
        ["!Sample_geo_accession", "GSM1", "GSM2"],
        ["!Sample_title", '5" slide', "b"],
        ["!Sample_characteristics_ch1", "tissue: pool", "Tissue: pool"],
        ["!Sample_characteristics_ch1", "drug: A", "drug: C"],
        ["!Sample_characteristics_ch1", "drug: B", ""],
        ["!Sample_characteristics_ch2", "tissue: tumor", "status: control"],
        ["!Sample_characteristics_ch2", "status: case", "tissue: normal"],
        ["!Sample_characteristics_ch2", "status: case", "frozen"],
        ["!series_matrix_table_begin"],
        ["!series_matrix_table_end"],
    ]
    path = tmp_path / "series_matrix.txt"
    path.write_text(
        "".join("\t".join([key, *map('"{}"'.format, values)]) + "\n" for key, *values in lines)
    )
    assert read_geo_samples(path).fillna("").to_dict("list") == {
        "geo_accession": ["GSM1", "GSM2"],
        "title": ['5" slide', "b"],
        "tissue": ["pool", "pool"],
        "drug_1": ["A", "C"],
        "drug_2": ["B", ""],
        "tissue_ch2": ["tumor", "normal"],
        "status": ["case", "control"],
        "characteristics_ch2": ["", "frozen"],
    }
