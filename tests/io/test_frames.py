import pandas as pd

from biomm.io.frames import write_result, write_tables


def test_write_result_escapes_formulas(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-2", "a=b"], "n": [-1.0, 2, 3, 4]})
    write_result(tmp_path / "table.tsv", frame)
    assert (tmp_path / "table.tsv").read_text() == "'=name\tn\n'=1+1\t-1\n'@x\t2\n-2\t3\na=b\t4\n"


def test_write_tables_writes_no_p_value_of_zero(tmp_path):
    table = pd.DataFrame({"family_p_value": [0, 0.5, None], "fdr": 0.0, "difference": 0.0})
    write_tables({"table": str(tmp_path / "table.tsv")}, {"table": table}, simulated=False)
    written = pd.read_table(tmp_path / "table.tsv")
    assert (written.iloc[0] > 0).tolist() == [True, True, False]
    assert written["family_p_value"][1:].fillna(-1).tolist() == [0.5, -1]
