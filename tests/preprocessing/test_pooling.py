from dataclasses import replace

import numpy as np
import pytest
from pooled_studies import (
    ADJUSTMENT,
    EFFECT_FEATURE_COUNT,
    FEATURES,
    FOLDS,
    LEAVE_COHORT_OUT,
    prepare_pooled_study,
    simulate_cohort,
)
from scipy.stats import rankdata

from biomm import InputError
from biomm.outcomes import OUTCOME_TYPES
from biomm.preprocessing.cohorts import RawCohort, adjust_training_cohort
from biomm.preprocessing.pooling import align_outcome, pool_outcomes
from biomm.stats.grouped import list_group_indices

ALL_ROWS = slice(None)


def read_split(data):
    """Return all that a method can read of a split."""
    training = data.training
    return [
        data.features.read(ALL_ROWS),
        training.data.covariates,
        training.data.cohort_codes,
        training.outcome.labels,
        training.sample_weight,
        training.unbalanced_design,
        data.test.covariates,
        data.test.cohort_codes,
    ]


@pytest.mark.parametrize("balance", [True, False])
@pytest.mark.parametrize("outcome_name", OUTCOME_TYPES)
def test_no_split_has_a_difference_between_cohorts(outcome_name, balance):
    cohorts = [simulate_cohort(name, outcome_name) for name in "abc"]
    adjustment = replace(ADJUSTMENT, pcs=1, balance=balance)
    study, _ = prepare_pooled_study(cohorts, outcome_name, 3, FOLDS, adjustment)
    assert (
        np.ptp([part.mean(0) for part in np.split(study.plan.outcome.compute_targets(), 3)]) > 0.4
    )
    assert len(study.splits) == 1 + FOLDS.folds
    for data in study.splits:
        training = data.training
        targets = training.outcome.compute_targets()
        values = training.features.read(ALL_ROWS)
        expected = np.average(targets, axis=0, weights=training.sample_weight)
        for indices in list_group_indices(training.data.cohort_codes):
            actual = np.average(targets[indices], axis=0, weights=training.sample_weight[indices])
            assert actual == pytest.approx(
                expected, abs=0.03 if outcome_name == "survival" else 1e-9
            )
            assert training.data.covariates[indices].mean() == pytest.approx(
                training.data.covariates.mean()
            )
            np.testing.assert_allclose(values[:, indices].mean(axis=1), 0, atol=1e-3)
            np.testing.assert_allclose(values[:, indices].std(axis=1), 1, atol=1e-3)


def test_aligned_times_keep_each_cohorts_order():
    labels = np.vstack([simulate_cohort(name, "survival").labels for name in "ab"])
    labels[:, 0] = labels[:, 0].round(1)  # ties, and events at time 0
    codes = np.repeat([0, 1], 90)
    aligned = align_outcome(OUTCOME_TYPES["survival"](labels), codes)
    np.testing.assert_array_equal(aligned.events, labels[:, 1])
    for indices in list_group_indices(codes):
        times, events = labels[indices].T
        expected = rankdata(times.clip(max=times[events == 1].max()))
        np.testing.assert_array_equal(rankdata(aligned.times[indices]), expected)


def test_pooled_cohorts_have_the_earliest_horizon():
    labels = simulate_cohort("a", "survival").labels
    outcomes = [OUTCOME_TYPES["survival"](labels * [scale, 1]) for scale in (100, 1)]
    pooled = pool_outcomes(outcomes)
    assert (len(pooled), pooled.horizon) == (180, outcomes[1].horizon)


def test_a_fold_reads_no_feature_of_its_held_out_samples():
    outcome_name = "continuous"
    cohorts = [simulate_cohort(name, outcome_name) for name in "ab"]
    adjustment = replace(ADJUSTMENT, pcs=2)
    fold = prepare_pooled_study(cohorts, outcome_name, 2, FOLDS, adjustment)[0].splits[1]
    expected = fold.training.features.read(ALL_ROWS)
    test_indices = fold.split.test_indices
    cohorts[1].raw.data.features.values[:, test_indices[test_indices >= 90] - 90] = 100
    fold = prepare_pooled_study(cohorts, outcome_name, 2, FOLDS, adjustment)[0].splits[1]
    np.testing.assert_allclose(fold.training.features.read(ALL_ROWS), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("outcome_name", "names"),
    [("binary", "abc"), ("continuous", "abc"), ("survival", "abc"), ("multiclass", "ab")],
)
def test_a_held_out_cohort_is_an_unlabeled_test_cohort_of_the_others(outcome_name, names):
    *cohorts, test_cohort = [simulate_cohort(name, outcome_name, 0.5) for name in names + "d"]
    adjustment = replace(ADJUSTMENT, pcs=1)
    study, _ = prepare_pooled_study(
        [*cohorts, test_cohort], outcome_name, len(names), LEAVE_COHORT_OUT, adjustment
    )
    for cohort, actual in zip(cohorts, study.splits[1:], strict=True):
        others = [other for other in cohorts if other is not cohort]
        unlabeled = cohort._replace(labels=cohort.labels * np.nan)
        (expected,) = prepare_pooled_study(
            [*others, unlabeled], outcome_name, len(others), FOLDS, adjustment
        )[0].splits
        assert actual.get_seed_key(0) == expected.get_seed_key(0)
        for arrays in zip(read_split(actual), read_split(expected), strict=True):
            np.testing.assert_allclose(*arrays, atol=1e-9)


def test_refits_permute_within_cohorts():
    cohorts = [simulate_cohort(name, "binary") for name in "ab"]
    plan = prepare_pooled_study(cohorts, "binary", 2, replace(FOLDS, refits=2))[0].plan
    assert len(plan.permuted_outcomes) == 2
    for outcome in plan.permuted_outcomes:
        assert (outcome.labels != plan.outcome.labels).any()
        assert outcome.labels[:90].sum() == cohorts[0].labels.sum()


def test_the_frozen_adjustment_is_centered_on_the_pooled_outcome():
    cohorts = [simulate_cohort(name, "continuous", 3, batch_size=0) for name in "ab"]
    raws = [
        RawCohort.create(raw.data.features, FEATURES, raw.covariate_table[[]], raw.source)
        for raw, _ in cohorts
    ]
    outcome = OUTCOME_TYPES["continuous"](np.concatenate([cohort.labels for cohort in cohorts]))
    _, training = adjust_training_cohort(RawCohort.pool(raws), outcome, np.arange(180), ADJUSTMENT)
    # The first cohort's own means are 3 * -0.7.
    assert training.fitted.means[:EFFECT_FEATURE_COUNT].mean() == pytest.approx(0, abs=0.15)


def test_a_covariate_in_another_unit_is_rescaled():
    first, second = (simulate_cohort(name, "binary").raw for name in "ab")
    pool = RawCohort.pool([first, replace(second, covariate_table=second.covariate_table * 12)])
    assert pool.data.covariates[90:].mean() == pytest.approx(first.data.covariates.mean())


def test_a_fold_that_lacks_a_class_names_its_cohort():
    first, second = (simulate_cohort(name, "binary") for name in "ab")
    second = second._replace(labels=(np.arange(90) < 3) * 1.0)
    with pytest.raises(InputError, match="cross-validation of b has 2 cases"):
        prepare_pooled_study([first, second], "binary", 2)
