import numpy as np
import pytest
from scipy.stats import ttest_ind

from biomm.simulation.scenarios import simulate_study

SMALL_STUDY = {"sample_counts": (200, 30), "site_count": 900, "set_count": 8}


def test_simulate_study_is_reproducible():
    study = simulate_study(0, **SMALL_STUDY)
    assert [betas.shape for betas in study.betas] == [(900, 200), (900, 30)]
    assert study.sample_tables[0].index.intersection(study.sample_tables[1].index).empty
    assert np.array_equal(study.betas[1], simulate_study(0, **SMALL_STUDY).betas[1])
    assert not np.array_equal(study.betas[1], simulate_study(1, **SMALL_STUDY).betas[1])


def test_simulate_study_confines_effect_to_planted_categories():
    study = simulate_study(0, "concentrated", effect_size=10, **SMALL_STUDY)
    is_case = study.sample_tables[0]["label"].to_numpy() == 1
    betas = study.betas[0]
    p_values = ttest_ind(betas[:, is_case], betas[:, ~is_case], axis=1).pvalue
    significant_sites = np.flatnonzero(p_values < 1e-6)
    planted_sites = np.concatenate(list(map(study.categories.get_rows, study.planted_indices)))
    assert len(significant_sites) > 20
    assert np.isin(significant_sites, planted_sites).all()


@pytest.mark.parametrize("parameter", ["effect", "scale"])
def test_simulate_study_rejects_unknown_option(parameter):
    with pytest.raises(ValueError, match=f"{parameter} must be .* got 'typo'"):
        simulate_study(0, **{parameter: "typo"}, **SMALL_STUDY)
