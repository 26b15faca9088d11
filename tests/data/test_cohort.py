import numpy as np
import pytest

from biomm.data.cohort import Cohort
from biomm.io.store import write_store
from biomm.utils.errors import InputError


@pytest.fixture
def cohort(tmp_path):
    parts = [(["x", "y"], np.array([[1, 2, 3], [4, 5, 6]]))]
    store = write_store(tmp_path, ["a", "b", "c"], parts, source="matrix.csv")
    return Cohort("train", store, ["c", "a"], np.array([2, 0]), store.features)


def test_get_matrix_selects_features_and_samples(cohort):
    assert cohort.get_matrix(["y", "x"]).read(slice(None)).tolist() == [[6, 4], [3, 1]]


def test_get_matrix_rejects_absent_feature(cohort):
    with pytest.raises(InputError, match="lacks the features 'z'"):
        cohort.get_matrix(["x", "z"])


def test_read_frame_omits_absent_feature(cohort):
    assert cohort.read_frame(["z", "y"]).to_dict("index") == {"y": {"c": 6, "a": 4}}
