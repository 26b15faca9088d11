import pandas as pd

from biomm.utils.qc_log import QcLog


def test_qc_log_write(tmp_path):
    qc_log = QcLog("a")
    qc_log.add("feature", [], "dropped", "no position")
    qc_log.add("sample", [7], "flagged", "a reason", code="sex_mismatch")
    qc_log.write(tmp_path / "qc.parquet")
    assert pd.read_parquet(tmp_path / "qc.parquet").to_dict("list") == {
        "cohort": ["a"],
        "kind": ["sample"],
        "item": ["7"],
        "action": ["flagged"],
        "reason": ["a reason"],
        "code": ["sex_mismatch"],
    }
