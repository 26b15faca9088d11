import numpy as np

from biomm.stats import pca


def test_subspace_iteration_matches_the_exact_components(monkeypatch):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(400, 3)) * [3, 2, 1] @ rng.normal(size=(3, 90))
    values = (signal + rng.normal(size=(400, 90))).astype(np.float32)
    expected = pca.compute_principal_components(lambda: np.split(values, 4), 70, 3)
    monkeypatch.setattr(pca, "MAX_EXACT_SAMPLES", 10)
    actual = pca.compute_principal_components(lambda: [values], 70, 3)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
