import numpy as np
import pytest

from biomm import InputError, score_category


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.arange(9) % 3}, "two classes"),
        ({"y": [0, 1] * 4}, "Inconsistent shapes"),
        ({"bootstraps": 0}, "bootstraps.* 1, got 0"),
    ],
)
def test_score_category_rejects_invalid_target_and_bootstraps(arguments, message):
    defaults = {"X_train": np.eye(9, 3), "y": np.arange(9) % 2, "X_test": np.eye(3)}
    with pytest.raises(InputError, match=message):
        score_category(**defaults | arguments)
