import numpy as np
import pandas as pd
import pytest

from biomm.data.cohort import Cohort
from biomm.data.covariates.sex import check_sex
from biomm.io.store import write_store
from biomm.utils.qc_log import QcLog


@pytest.mark.parametrize("codes", [("F", "M"), ("0", "1"), ("1", "0")])
def test_check_sex_flags_mismatch(tmp_path, codes):
    columns = np.arange(40)
    is_male = columns % 2 == 1
    sample_ids = [f"s{index}" for index in columns]
    features = [f"f{index}" for index in range(50)]
    betas = np.random.default_rng(0).normal(np.where(is_male, 0.1, 0.5), 0.04, (50, 40))
    store = write_store(tmp_path, sample_ids, [(features, betas)])
    cohort = Cohort("train", store, sample_ids, columns, features)
    female_code, male_code = codes
    recorded = np.where(is_male ^ (columns == 7), male_code, female_code)
    samples = pd.DataFrame({"Sex": recorded}, sample_ids)
    qc_log = QcLog()

    check_sex(cohort, samples, pd.DataFrame({"chrom": "X"}, features), qc_log)

    flagged = qc_log.to_frame().query("action == 'flagged'")
    assert flagged[["item", "code"]].to_numpy().tolist() == [["s7", "sex_mismatch"]]
