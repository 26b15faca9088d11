import numpy as np
import pandas as pd

from biomm.data.config import MissingConfig
from biomm.data.pairing import pair_samples
from biomm.io.store import write_store
from biomm.utils.qc_log import QcLog

SAMPLE_IDS = [f"0{index}-a" for index in range(8)]
FEATURES = [f"cg{index:03d}" for index in range(20)]


def test_pair_samples_drops_and_logs(tmp_path):
    values = np.ones((len(FEATURES), len(SAMPLE_IDS)))
    values[:10, 1] = np.nan
    values[3, 2:] = np.nan
    values[4, 2] = np.nan
    store = write_store(tmp_path, SAMPLE_IDS, [(FEATURES, values)], source="matrix")
    samples = pd.DataFrame(index=["extra", *SAMPLE_IDS[:0:-1]])
    labels = pd.Series(1.0, samples.index).mask(samples.index == "07-a")
    qc_log = QcLog()

    columns, features = pair_samples(store, samples, qc_log, MissingConfig(), labels)

    assert columns.to_dict() == {f"0{index}-a": index for index in range(2, 7)}
    assert "cg003" not in features
    dropped = dict.fromkeys(["extra", "00-a", "07-a", "01-a", "cg003"], "dropped")
    actions = {record.item: record.action for record in qc_log.records}
    assert actions == dropped | {"cg004": "imputed"}


def test_pair_samples_matches_r_names(tmp_path):
    store = write_store(
        tmp_path, ["X01.a", "X00.a"], [(["cg000"], np.ones((1, 2)))], source="matrix"
    )
    columns, _ = pair_samples(store, pd.DataFrame(index=SAMPLE_IDS), QcLog(), MissingConfig())
    assert columns.to_dict() == {"00-a": 1, "01-a": 0}


def test_pair_samples_logs_what_ingestion_ignored(tmp_path):
    metadata = {"source": "matrix", "ignored_names": ["Total"], "missing_codes": [-999]}
    store = write_store(tmp_path, ["a"], [(["cg000"], np.ones((1, 1)))], **metadata)
    qc_log = QcLog()
    pair_samples(store, pd.DataFrame(index=["a"]), qc_log, MissingConfig())
    actions = {record.item: record.action for record in qc_log.records}
    assert actions == {"Total": "dropped", "-999": "flagged"}
