import numpy as np
import pandas as pd
from scipy import stats

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.interpretation.stability import build_stability_table, summarize_ranks
from biomm.outcomes.binary import BinaryOutcome

CATEGORIES = Categories.from_mapping(
    {f"set{index}": range(20 * index, 20 * index + 20) for index in range(100)}
)
FEATURES = pd.DataFrame({"feature": np.arange(2000).astype(str), "genes": ""})


def build_table(values, labels, sample_groups=None):
    training = TrainingSet.create(
        Dataset.from_matrix(values), BinaryOutcome(labels), sample_groups=sample_groups
    )
    primary_scores = np.arange(100.0)[:, None]
    table = build_stability_table(training, CATEGORIES, CATEGORIES.ids, FEATURES, primary_scores, 0)
    return table.set_index(["kind", "id"])


def test_planted_effects_are_stable_and_the_best_of_noise_is_not():
    labels = np.arange(120) % 2.0
    values = np.random.default_rng(0).normal(size=(2000, 120))
    values[:20] += 0.5 * labels
    values[0] += 1.5 * labels
    table = build_table(values, labels)
    for kind, planted in (("category", "set0"), ("feature", "0")):
        rows = table.loc[kind]
        assert rows.loc[planted, ["rank", "selection_frequency"]].tolist() == [1, 1]
        assert rows.loc[planted, "rank_high"] <= 3
    assert table.loc["category"]["selection_frequency"].iloc[1] < 0.8
    assert {f"set{index}" for index in range(75, 100)} <= set(table.loc["category"].index)


def test_repeated_samples_do_not_look_more_stable():
    labels = np.arange(60) % 2.0
    values = np.random.default_rng(0).normal(size=(2000, 60))
    repeated = values.repeat(4, axis=1), labels.repeat(4)
    once, grouped, ungrouped = (
        build_table(*arguments).loc["feature"]["selection_frequency"].mean()
        for arguments in ((values, labels), (*repeated, np.arange(240) // 4), repeated)
    )
    assert abs(grouped - once) < 0.05 < ungrouped - once


def test_ranks_agree_with_scipy_under_ties():
    statistics = np.random.default_rng(0).integers(30, size=(41, 200))
    summary = summarize_ranks(statistics, np.array([7]))
    ranks = stats.rankdata(-statistics, "max", axis=1)[:, summary.index]
    assert 7 in summary.index
    np.testing.assert_array_equal(summary["rank"], ranks[0])
    np.testing.assert_allclose(summary["selection_frequency"], (ranks[1:] <= 20).mean(axis=0))
