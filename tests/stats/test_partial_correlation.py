import numpy as np

from biomm.stats.partial_correlation import PartialCorrelation
from biomm.stats.variance import INDEPENDENT


def test_partial_correlation_holds_its_level_if_the_variances_depend_on_a_covariate():
    rng = np.random.default_rng(0)
    rejections = []
    for _ in range(400):
        covariate = rng.uniform(-2, 2, 150)
        target, scores = rng.normal(size=(2, 150)) * np.exp(covariate)
        correlation = PartialCorrelation.fit(target, covariate[:, None], INDEPENDENT)
        rejections.append(correlation.compute_p_value(scores)[1] <= 0.025)
    assert np.mean(rejections) <= 0.04


def test_partial_correlation_is_undefined_if_the_terms_determine_the_target():
    terms = np.random.default_rng(0).normal(size=(30, 2))
    assert not PartialCorrelation.fit(terms @ [1, 2], terms, INDEPENDENT).is_defined
