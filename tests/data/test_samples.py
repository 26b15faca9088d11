import gzip

import numpy as np
import pandas as pd
import pytest

from biomm.data.config import CohortConfig
from biomm.data.covariates.measured import parse_covariate
from biomm.data.samples import read_sample_table, read_samples_and_labels, split_outcome
from biomm.io.geo import read_geo_samples
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.config import OutcomeConfig
from biomm.utils.errors import InputError
lazy from biomm.evaluation.description import describe_samples

SAMPLES = pd.DataFrame(
    {
        "sample": ["007", "010", "1e3", "Zoë"],
        "status": ["case", "control", None, "case"],
        "age": [40.5, None, 33, 61.25],
        "site": ["Köln", "Köln", "A, B", "A, B"],
    }
)
COHORT = CohortConfig(outcome=OutcomeConfig(column="status", case="Case"))
SOFT_FAMILY = """^PLATFORM = GPL1
!Platform_title = toy
!platform_table_begin
ID\tCHR\tMAPINFO
cg1\t1\t100
!platform_table_end
^SAMPLE = GSM1
!Sample_title = 007 blood
!Sample_platform_id = GPL1
!Sample_characteristics_ch1 = age: 30
!Sample_characteristics_ch1 = status: case: early
^SAMPLE = GSM2
!Sample_title = 008 blood
!Sample_platform_id = GPL2
!Sample_characteristics_ch1 = status: control
"""


def assert_samples_equal(path):
    samples, labels = read_samples_and_labels(
        path, COHORT, ["age", "site", "estimated_cells"], categorical=[], is_training=True
    )
    ages = parse_covariate(samples["age"], categorical=False, source="")
    sites = parse_covariate(samples["site"], categorical=False, source="")
    assert list(samples.index) == list(SAMPLES["sample"])
    np.testing.assert_equal(labels["label"].to_numpy(), [1, 0, np.nan, 1])
    np.testing.assert_equal(ages.to_numpy(), SAMPLES["age"].to_numpy())
    assert list(sites) == ["köln", "köln", "a, b", "a, b"]


@pytest.mark.parametrize("seed", range(150))
def test_read_samples_and_labels_text_dialects(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def choose_option(*options):
        return options[rng.integers(len(options))]

    table = SAMPLES.copy()
    delimiter = choose_option(",", ";", "\t")
    newline = choose_option("\n", "\r\n", "\r")
    table["status"] = table["status"].map(
        lambda value: choose_option(value, value.upper(), f" {value} "), na_action="ignore"
    )
    table = table[list(rng.permutation(table.columns))].rename(
        columns=lambda name: choose_option(name, name.title(), f"{name.upper()} ")
    )
    text = table.to_csv(
        index=False,
        sep=delimiter,
        decimal=choose_option(".", ","),
        na_rep=choose_option("", "NA", "n/a"),
        lineterminator=newline,
    )
    blank_line = choose_option("", newline, delimiter * 3 + newline)
    title = choose_option("", f"Cohort 2026{newline}", f"Cohort 2026{delimiter * 3}{newline}")
    encoding = choose_option("utf-8", "utf-8-sig", "utf-16", "cp1252")
    path = tmp_path / "samples.csv"
    path.write_bytes((title + blank_line + text + blank_line).encode(encoding))
    assert_samples_equal(path)


def test_read_samples_and_labels_workbook_with_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "samples.xlsx") as workbook:
        pd.DataFrame([["Our cohort"]]).to_excel(workbook, header=False, index=False)
        SAMPLES.to_excel(workbook, startrow=2, startcol=1, index=False)
    assert_samples_equal(tmp_path / "samples.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,status,age\na,case,1\na,control,2\n", "duplicate sample ID 'a'"),
        ("sample,status,age\na,case,1\n,control,2\n", "is empty"),
        ("sample,status\na,case\n", "no column 'age'"),
        ("sample,status,age\na,case,1,5\nb,case,1\n", "row 'a' has 4 fields"),
        ("sample,status,age,age\na,case,1,2\n", "more than one column named 'age'"),
        ("sample,status,age\na,case,1\nb,control,2\nc,unsure,3\n", "'control', 'unsure' besides"),
        (
            "sample,status,age\na,case,1\nb,control,2\nc,case,unknown\n",
            "non-numeric values 'unknown' .samples 'c'",
        ),
        ("", "no rows"),
    ],
)
def test_read_samples_and_labels_rejects_invalid_table(tmp_path, text, message):
    path = tmp_path / "samples.csv"
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        read_samples_and_labels(path, COHORT, ["age"], categorical=[], is_training=True)


def test_read_sample_table_joins_extra_table_by_r_names(tmp_path):
    SAMPLES.to_csv(tmp_path / "samples.csv", index=False)
    (tmp_path / "clock.csv").write_text("SampleID,CD8_naive,Age\nX010,2,99\nX007,1,99\n")
    table = read_sample_table(
        tmp_path / "samples.csv", COHORT, ["CD8.naive", "age"], extra=tmp_path / "clock.csv"
    )
    assert table.loc[["007", "010"], "CD8.naive"].tolist() == ["1", "2"]
    assert table["age"]["007"] == "40.5"


def test_read_sample_table_soft_family(tmp_path):
    path = tmp_path / "family.soft.gz"
    path.write_bytes(gzip.compress(SOFT_FAMILY.encode()))
    table = read_sample_table(path, CohortConfig(sample_column="title", sample_pattern=r"^\S+"))
    assert table["status"].to_dict() == {"007": "case: early", "008": "control"}
    assert table["age"].isna().tolist() == [False, True]
    assert list(read_sample_table(path, CohortConfig(platform="GPL2")).index) == ["GSM2"]


@pytest.mark.parametrize(
    ("series", "sample_column", "expected"),
    [
        ("GSE80417", "description", [322, 353, 396, 279, 40.4, 15.0, 39]),
        ("GSE84727", "sentrixids", [433, 414, 602, 245, 44.6, 12.9, 182]),
    ],
)
def test_read_sample_table_reproduces_paper_table1(data, series, sample_column, expected):
    path = data / f"geo/rebuilt/{series}_series_matrix.txt.gz"
    table = read_sample_table(path, CohortConfig(sample_column=sample_column))
    config = OutcomeConfig(column="disease_status", case=2, control=1)
    samples, labels = split_outcome(table, config, is_training=True)
    summary = describe_samples(samples, BinaryOutcome(labels["label"].dropna().to_numpy()))
    keys = ("controls", "cases", "male", "female", "age_mean", "age_sd", "age_unknown")
    assert [round(summary[key], 1) for key in keys] == expected

    reference_path = data / f"geo/real/{series}_pheno.tsv"
    reference = pd.read_table(reference_path, index_col="sentrix_id")
    assert (labels["label"][reference.index] == reference["disease_status"] - 1).all()
    table = read_sample_table(reference_path, CohortConfig(sample_column="sentrix_id"))
    assert len(table) == len(reference)


def test_read_sample_table_rejects_absent_geo_field(data):
    path = data / "geo/real/GSE84727_series_matrix_2016.txt.gz"
    assert len(read_geo_samples(path)) == 847
    with pytest.raises(InputError, match="no column 'sentrixids'"):
        read_sample_table(path, CohortConfig(sample_column="sentrixids"))
