import numpy as np
import pandas as pd
import pytest

from biomm.io import tables
from biomm.utils.errors import InputError


def test_read_table_rejects_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 20)
    (tmp_path / "table.csv").write_text("sample,status\na,case\nb,control\n")
    with pytest.raises(InputError, match="larger than the limit"):
        tables.read_table(tmp_path / "table.csv")


def read_content(tmp_path, content, expected=()):
    (tmp_path / "table").write_text(content, newline="")
    return tables.read_table(tmp_path / "table", expected)


@pytest.mark.parametrize("header", [",label", '"","label"', "Title,\n,label", "label"])
def test_read_table_unnamed_first_column(tmp_path, header):
    table = read_content(tmp_path, f"{header}\na,case\nb,control\n", ["label"])
    assert table.to_dict("list") == {"column 1": ["a", "b"], "label": ["case", "control"]}


def test_read_table_skips_comments(tmp_path):
    table = read_content(tmp_path, "# by A, B\n" * 60 + "#id,x,y\n#1,2,3\n")
    assert table.to_dict("list") == {"#id": ["#1"], "x": ["2"], "y": ["3"]}


@pytest.mark.parametrize("seed", range(40))
def test_read_table_inverts_csv_writer(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tokens = ["a", 'b"', '"c', "d,e", "f;g", "h\ni", "Zoë", "007", "{j}"]
    expected = pd.DataFrame(rng.choice(tokens, (8, 3)), columns=["x", "y", "z"])
    expected.insert(0, "id", list("stuvwxyz"))
    content = expected.to_csv(index=False, sep=rng.choice([",", "\t", ";"]))
    assert read_content(tmp_path, content, ["id"]).to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("row_count", [3, 20_000])
@pytest.mark.parametrize("template", ["a\t{}\t1\n", "a\t1\t{}\n"])
def test_read_table_open_quote_loses_no_row(tmp_path, template, row_count):
    content = "id\tx\ty\n" + template.format('"second') + template.format("none") * row_count
    table = read_content(tmp_path, content)
    assert len(table) == row_count + 1
    assert sorted(table.iloc[0]) == ['"second', "1", "a"]


def test_read_table_rejects_quotes_around_rows(tmp_path):
    with pytest.raises(InputError, match="opens a quote"):
        read_content(tmp_path, 'id\tx\ty\na\t1\t"see\nb\t2\tnone\nc\t3\t5"\n')


def test_read_table_workbook_error_cells(tmp_path):
    pd.DataFrame({"id": ["a", "b", "c"], "age": ["#N/A", "#DIV/0!", 3]}).to_excel(
        tmp_path / "table.xlsx", index=False
    )
    assert tables.read_table(tmp_path / "table.xlsx")["age"].isna().tolist() == [True, True, False]


def test_read_table_pads_short_rows(tmp_path):
    table = read_content(tmp_path, "id,x,y\na,1\nb,2,3,\nc,4,5\n")
    assert table["y"].fillna("").tolist() == ["", "3", "5"]
