import pickle

import pytest

from biomm.io.download.catalogue import GeoSeries, Source, build_catalogue
from biomm.io.download.config import SourceConfig
from biomm.utils.errors import InputError

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo/series"


def test_build_catalogue_formats_geo_urls():
    series = [GeoSeries("GSE84727", "normalisedBetas.csv.gz"), GeoSeries("GSE12", platform="GPL8")]
    sources = build_catalogue(series, {})
    betas_url = f"{GEO_URL}/GSE84nnn/GSE84727/suppl/GSE84727_normalisedBetas.csv.gz"
    assert sources["GSE84727_betas"].urls[0] == betas_url
    matrix = sources["GSE12_samples"]
    assert matrix.urls[0] == f"{GEO_URL}/GSEnnn/GSE12/matrix/GSE12-GPL8_series_matrix.txt.gz"
    assert f"{GEO_URL}/GSEnnn/GSE12/soft/GSE12_family.soft.gz" in matrix.record_urls
    assert pickle.loads(pickle.dumps(sources)) == sources


def test_build_catalogue_needs_data_table_if_any_cohort_lacks_supplement():
    series = [GeoSeries("GSE1", "a.csv"), GeoSeries("GSE2", "a.csv"), GeoSeries("GSE2")]
    sources = build_catalogue(iter(series), {})
    assert not sources["GSE1_samples"].needs_data_table
    assert sources["GSE2_samples"].needs_data_table


def test_build_catalogue_pins_every_plain_http_url():
    for name, source in build_catalogue([], {}).items():
        assert source.sha256 or all(url.startswith("https://") for url in source.urls), name
        assert all(url.endswith(source.file) for url in source.urls), name


def test_build_catalogue_applies_overrides():
    urls = ("https://example.org/GO%20new.tar.gz",)
    overrides = {"go_db": SourceConfig(urls=urls), "org_hs": SourceConfig(path="org.sqlite")}
    sources = build_catalogue([], overrides)
    assert sources["go_db"] == Source("GO new.tar.gz", urls)
    assert sources["org_hs"] == build_catalogue([], {})["org_hs"]._replace(path="org.sqlite")


def test_build_catalogue_rejects_conflicts_and_unknown_names():
    with pytest.raises(InputError, match=r"GSE1_a\.csv and GSE1_b\.csv"):
        build_catalogue([GeoSeries("GSE1", "a.csv"), GeoSeries("GSE1", "b.csv")], {})
    with pytest.raises(InputError, match=r"sources\.typo has no urls"):
        build_catalogue([], {"typo": SourceConfig(path="a.csv")})
