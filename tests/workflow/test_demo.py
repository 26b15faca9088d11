import re
import zipfile

import pandas as pd
import pytest
from browser import open_page
from helpers import (
    BIOMM,
    SNAKEMAKE,
    read_result,
    run_command,
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    return directory, run_command([*BIOMM, "run", "--cores", "2"], directory)


def test_all_methods_find_the_planted_categories(demo):
    directory, output = demo
    metrics, top = (
        read_result(directory, "metrics", "demo"),
        read_result(directory, "categories", "demo").query("rank <= 3"),
    )
    assert len(read_result(directory, "table2", "demo").dropna()) == 5
    assert (metrics.query("method != 'covariates'")["balanced_auc_low"] > 0.6).sum() == 12
    assert metrics.query("method == 'covariates'")["balanced_auc"].item() == pytest.approx(
        0.5, abs=0.03
    )
    assert top["name"].str.contains("planted").all()
    assert re.search(r"Finished (\d+) of \1 jobs", output)
    assert "demo (simulated data)" in output


def test_every_output_is_marked_as_simulated(demo):
    results = demo[0] / "results/demo"
    for table in (pd.read_table(path) for path in results.rglob("*.tsv")):
        assert (table["data"] == "simulated").all()
    for figure in results.glob("figures/*.svg"):
        assert "simulated data" in figure.read_text()
        assert figure.with_suffix(".png").exists()


def test_ages_are_imputed_and_sex_is_checked(demo):
    reasons = read_result(demo[0], "notes", "demo")["reason"]
    assert reasons.str.contains("891 is impossible").sum() == 2
    assert reasons.str.contains(r"Horvath's clock, calibrated .* error [0-2]\.").sum() > 20
    assert reasons.str.startswith("0 of 300 differ from the X").sum() == 2


def test_the_page_opens_offline_and_its_table_searches_and_sorts(demo):
    with open_page(demo[0] / "results/demo/report.html") as page:
        rows = page.locator("#category-table > tbody > tr")

        def read_column(index):
            return rows.locator(f"td:nth-child({index})").all_inner_texts()

        assert page.locator(".answer h2").all_inner_texts()[1] == "Yes"
        assert (
            page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 16
        )
        assert read_column(1) == [str(rank) for rank in range(1, 16)]
        for descending in (False, True):
            page.get_by_role("button", name="Features").click()
            sizes = list(map(int, read_column(5)))
            assert sizes == sorted(sizes, reverse=descending)
        page.fill("#search", "PLANTED")
        assert sorted(read_column(1)) == ["1", "2", "3"]
        rows.first.click()
        assert "TOY" in page.locator("tr.detail").inner_text()
        assert "planted" in page.locator("#contributions tr").first.inner_text()


def test_snakemakes_own_report_has_the_captions(demo):
    run_command([*SNAKEMAKE, "--report", "all.zip"], demo[0])
    with zipfile.ZipFile(demo[0] / "all.zip") as archive:
        assert "The diagonal is chance" in archive.read("all/report.html").decode()
