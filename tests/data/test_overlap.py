import numpy as np
import pandas as pd
import pytest

from biomm.data.cohort import Cohort
from biomm.data.features import intersect_features
from biomm.data.overlap import check_feature_list
from biomm.io.store import write_store
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

PROBES = {f"cg{index:08d}" for index in range(100)}
SYMBOLS = {f"GENE{index}" for index in range(100)}
ANNOTATED = SYMBOLS | {"XIST", "7503"}


@pytest.mark.parametrize(
    ("ids", "features", "expected_action"),
    [
        ({"TargetID", "cg10000001", "ch.1.5F"}, PROBES, "flagged"),  # filtered already
        ({"rs10796216"}, PROBES, "flagged"),
        ({"XIST"}, SYMBOLS, "flagged"),
        ({"GENE1", *(f"OTHER{index}" for index in range(200))}, SYMBOLS, "done"),
        ({"probe", "cg00000001"}, PROBES, "done"),
    ],
)
def test_check_feature_list_accepts_few_matches(ids, features, expected_action):
    qc_log = QcLog()
    check_feature_list(ids, features, ANNOTATED, "list.txt", qc_log)
    assert [record.action for record in qc_log.records] == [expected_action]


@pytest.mark.parametrize(
    ("ids", "features", "message"),
    [
        ({"1", "2"}, PROBES, "'1', '2'.*'cg00000000'"),
        ({"CG00000007"}, PROBES, "'CG00000007'.*'cg00000007'"),
        ({"cg00000001", "chr1:5", "chr1:9"}, PROBES, "matches 1 .*'chr1:5'"),
        ({"GENE1", "Gene2", "Gene3"}, SYMBOLS, "'Gene2', 'Gene3'.*'GENE2', 'GENE3'"),
        ({"7503"}, SYMBOLS, "'7503'.*'GENE0'"),
        ({"200000_at"}, SYMBOLS, "'200000_at'.*'GENE0'"),
    ],
)
def test_check_feature_list_shows_both_spellings(ids, features, message):
    with pytest.raises(InputError, match=f"list.txt .*{message}"):
        check_feature_list(ids, features, ANNOTATED, "list.txt", QcLog())


def test_intersect_features_rejects_the_manifest_of_a_smaller_array(tmp_path):
    features = [f"cg{index:08d}" for index in range(40_000)]
    store = write_store(tmp_path, ["a"], [(features, np.zeros((40_000, 1)))], source="matrix")
    cohort = Cohort("train", store, ["a"], np.arange(1), features)
    positions = pd.DataFrame({"chrom": "1", "pos": 1}, features[::2])
    positions.attrs["source"] = "manifest.csv"
    with pytest.raises(InputError, match=r"manifest.csv matches 20,000 of the 40,000"):
        intersect_features([cohort], {"main": positions}, {"main": ()}, QcLog())
