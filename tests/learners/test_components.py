import numpy as np
import pytest
from learner_data import simulate_task

from biomm.learners.components import FirstComponent, SparseComponent
from biomm.stats.auc import compute_auc


@pytest.mark.parametrize("learner", [FirstComponent(), SparseComponent()])
def test_fit_uses_target_only_for_sign(learner):
    task = simulate_task(effect=2)
    scores = task.fit_learner(learner).predict(task.test_values)[0]
    shuffled_model = task._replace(target=task.target[::-1]).fit_learner(learner)
    assert np.abs(scores) == pytest.approx(np.abs(shuffled_model.predict(task.test_values)[0]))
    assert compute_auc(scores, task.test_target) > 0.9
