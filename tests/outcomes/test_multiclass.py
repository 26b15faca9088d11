from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.labels import build_label_table, create_training_outcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.stats.permutation import permute_classes_conditionally
from biomm.utils.errors import InputError

NAMES = ("a", "b", "c")
TRAINING_VALUES = "aaabbbccc"


def check_cohorts(*cohorts):
    """Parse and check cohorts, each a string of values and its classes. Returns the tables."""
    configs = [OutcomeConfig(classes=tuple(classes), exclude="x") for _, classes in cohorts]
    tables = [
        build_label_table(pd.Series(list(values), dtype="string"), config, f"cohort{index}.csv")
        for index, ((values, _), config) in enumerate(zip(cohorts, configs, strict=True))
    ]
    MulticlassOutcome.check_cohorts(tables, configs)
    return tables


def simulate_confounded_outcome(rng, sample_count=600):
    design = np.column_stack([rng.normal(size=sample_count), rng.integers(2, size=sample_count)])
    utilities = design @ [[0.7, 0, -0.7], [0, 1, 0]] + rng.gumbel(size=(sample_count, 3))
    return MulticlassOutcome(utilities.argmax(axis=1).astype(float), NAMES), design


def test_labels_follow_the_order_of_the_config_and_merge_nested_values():
    (table,) = check_cohorts(("AAa123bbbx", ["b", (1, 2, "3"), "a"]))
    np.testing.assert_equal(table["label"].to_numpy(), [2, 2, 2, 1, 1, 1, 0, 0, 0, np.nan])
    assert create_training_outcome(table).class_names == ["b", "1+2+3", "a"]


def test_a_test_cohort_may_lack_a_class_and_have_its_own_spellings():
    _, table = check_cohorts((TRAINING_VALUES, NAMES), ("pr", "pqr"))
    assert table["label"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("cohorts", "message"),
    [
        ([("aaabbbcccd", NAMES)], "cohort0.csv has the values 'd' besides the classes"),
        ([("aaabbb", NAMES), ("abc", NAMES)], "cohort0.csv has no samples of the class 'c'"),
        ([("aaabbccc", NAMES)], "only 2 samples of the class 'b'"),
        ([(TRAINING_VALUES, "abcA")], "lists 'a' twice"),
        ([("aaabbb", "ab")], "needs 3 or more classes, got 2"),
        ([(TRAINING_VALUES, "abcx")], "'x' is in both"),
        ([(TRAINING_VALUES, ["a", (), "b", "c"])], "Entry 2 .* is empty"),
        ([(TRAINING_VALUES, NAMES), ("aa", NAMES)], "cohort1.csv has one class only: 'a'"),
        ([(TRAINING_VALUES, NAMES), ("pq", "pqrs")], "same classes in the same order"),
        ([(TRAINING_VALUES, NAMES), ("ab", "bac")], "same classes in the same order"),
    ],
)
def test_invalid_classes_are_named(cohorts, message):
    with pytest.raises(InputError, match=message):
        check_cohorts(*cohorts)


def test_merge_outputs_sums_to_one_even_for_a_row_of_zeros():
    merged = MulticlassOutcome.merge_outputs(np.array([[0.1, 0.1, 0.3], [0, 0, 0]]))
    np.testing.assert_allclose(merged, [[0.2, 0.2, 0.6], [1 / 3] * 3])


def test_one_vector_of_weights_balances_every_class_at_its_base_rate():
    outcome, design = simulate_confounded_outcome(np.random.default_rng(0))
    balancing = outcome.compute_balancing_weights(design)
    weights = outcome.match_base_rate(balancing.weights, outcome)
    assert balancing.is_balanced
    np.testing.assert_allclose(outcome.count_classes(weights), outcome.count_classes())
    class_means = [
        np.average(design, 0, weights * target) for target in outcome.compute_targets().T
    ]
    assert np.ptp(class_means, axis=0).max() < 0.005
    scores = balancing.propensity_scores
    assert roc_auc_score(outcome.labels, scores, multi_class="ovr") > 0.67
    assert outcome.compute_discrimination(scores, weights) == pytest.approx(0.5, abs=0.02)


def test_a_class_that_a_covariate_determines_cannot_be_balanced():
    outcome, _ = simulate_confounded_outcome(np.random.default_rng(0), 200)
    assert not outcome.compute_balancing_weights(outcome.compute_targets()[:, :1]).is_balanced


def test_draw_permutations_keeps_the_class_sizes_and_the_confounding():
    rng = np.random.default_rng(0)
    outcome, design = simulate_confounded_outcome(rng)
    permuted = outcome.draw_permutations(design, 20, rng)
    assert all((item.count_classes() == outcome.count_classes()).all() for item in permuted)
    assert np.mean([item.labels == outcome.labels for item in permuted]) < 0.5
    correlations = [np.corrcoef(item.labels, design[:, 0])[0, 1] for item in [outcome, *permuted]]
    assert np.mean(correlations[1:]) == pytest.approx(correlations[0], abs=0.03)


def test_permutations_have_the_exact_conditional_distribution():
    rng = np.random.default_rng(0)
    scores = rng.dirichlet([2, 2, 2], 3)
    permuted = permute_classes_conditionally(np.arange(3), scores, 20_000, rng)
    orders = np.array(list(permutations(range(3))))
    likelihoods = scores[np.arange(3), orders].prod(axis=1)
    frequencies = [(order == permuted.T).all(axis=1).mean() for order in orders]
    np.testing.assert_allclose(frequencies, likelihoods / likelihoods.sum(), atol=0.012)
