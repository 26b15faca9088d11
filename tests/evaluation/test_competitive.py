import numpy as np
import pytest
from scipy import stats

from benchmarks.null_studies.matrices import read_matrix
from benchmarks.studies import prepare_simulated_study, prepare_splits
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset
from biomm.evaluation.competitive import build_competitive_table
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.method import BioMM
from biomm.methods.random_sets import score_groupings
from biomm.outcomes import OUTCOME_TYPES
from biomm.simulation.scenarios import simulate_study

SMALL_BIOMM = BioMM("logit", Stage1Config(bootstraps=5), Stage2Config(trees=10, repeats=1))
SAMPLE_COUNT = 120
# Each category is a co-expressed module of 20 genes. 5 more genes of each module are in no set.
MODULES = np.concatenate([np.arange(400) // 20, np.arange(100) // 5])
GENE_CODES = np.append(np.arange(400), [-1] * 100)
CATEGORIES = Categories.from_mapping({f"set{i}": range(20 * i, 20 * i + 20) for i in range(20)})


@pytest.mark.parametrize(
    ("effect", "method", "random_count"),
    [("concentrated", None, 99), ("thin", None, 99), ("concentrated", SMALL_BIOMM, 19)],
)
def test_build_competitive_table_selects_only_planted_categories(effect, method, random_count):
    study = simulate_study(
        1, effect, effect_size=3, sample_counts=(200, 50), site_count=3000, set_count=10
    )
    splits = [prepare_simulated_study(study)]
    gene_codes = np.arange(3000) // 5
    scores = score_groupings(splits, study.categories, gene_codes, random_count, method, seed=0)
    table = build_competitive_table(scores, np.arange(10))
    assert list(table.query("family_p_value <= 0.05")["category"]) == study.planted_indices


def simulate_expression(rng):
    loadings = np.linspace(0, 1.5, 20)[MODULES, None]
    factors = rng.normal(size=(20, SAMPLE_COUNT))[MODULES]
    return stats.zscore(loadings * factors + rng.normal(size=factors.shape), axis=1)


def build_table(values, latent, outcome_name, *, sample_groups=None, mapping=None, random_count=39):
    categories, gene_codes = mapping or (CATEGORIES, GENE_CODES)
    labels = (latent > 0).astype(float) if outcome_name == "binary" else latent
    cohorts = [Dataset.from_matrix(values), Dataset.from_matrix(values[:, :10])]
    splits = prepare_splits(
        cohorts, OUTCOME_TYPES[outcome_name](labels), sample_groups=sample_groups
    )
    scores = score_groupings(splits, categories, gene_codes, random_count, None, seed=0)
    return build_competitive_table(scores, categories.ids)


def count_false_positives(design, values, mapping, study_count):
    """Return the number of null studies with a significant category, alternating the outcomes."""
    rng = np.random.default_rng(0)
    outside_rows = np.flatnonzero(mapping[1] < 0)
    finding_count = 0
    for index in range(study_count):
        study_values = values
        sample_groups = None
        latent = rng.normal(size=values.shape[1])
        if design == "outside":
            latent += 2 * values[rng.choice(outside_rows)]
        elif design == "polygenic":
            latent += 2 * stats.zscore(rng.normal(size=len(values)) @ values)
        elif design == "shifted":
            study_values = values + np.outer(rng.normal(0, 0.3, len(values)), latent > 0)
        elif design == "repeated":
            sample_groups = np.arange(len(latent)) // 3
            study_values = values[:, sample_groups] + rng.normal(0, 0.3, values.shape)
            latent = latent[sample_groups]
        outcome_name = ("binary", "continuous")[index % 2]
        table = build_table(
            study_values, latent, outcome_name, sample_groups=sample_groups, mapping=mapping
        )
        finding_count += table["family_p_value"].min() <= 0.05
    return finding_count


@pytest.mark.parametrize("design", ["noise", "outside", "polygenic", "shifted", "repeated"])
def test_family_p_value_holds_its_rate_on_coexpressed_sets(design):
    values = simulate_expression(np.random.default_rng(1))
    assert count_false_positives(design, values, (CATEGORIES, GENE_CODES), 30) <= 3


@pytest.mark.slow
@pytest.mark.parametrize("design", ["noise", "outside", "polygenic"])
@pytest.mark.parametrize("name", ["breast", "brain"])
def test_family_p_value_holds_its_rate_on_real_data(data, name, design):
    matrix = read_matrix(name, feature_count=1500)
    values = stats.zscore(matrix.values[:, matrix.samples["cohort_index"] == 0], axis=1)
    mapping = (matrix.mapping.categories, matrix.mapping.gene_codes)
    assert count_false_positives(design, values, mapping, 40) <= 4


@pytest.mark.parametrize("outcome_name", ["binary", "continuous"])
def test_build_competitive_table_separates_a_set_from_a_single_gene(outcome_name):
    rng = np.random.default_rng(0)
    values = simulate_expression(rng)
    latent = rng.normal(size=SAMPLE_COUNT)
    single_gene = build_table(values, values[210] + latent / 2, outcome_name).loc[10]
    assert single_gene["single_gene"]
    assert single_gene["family_p_value"] > 0.05
    values[200:220] += np.outer(rng.choice([-0.3, 0.3], 20), latent)
    table = build_table(values, latent, outcome_name)
    assert list(table.query("family_p_value <= 0.05")["category"]) == ["set10"]
    assert not table["single_gene"][10]
    assert table.filter(like="p_value").min(axis=None) > 0


def test_build_competitive_table_accepts_constant_features():
    rng = np.random.default_rng(0)
    values = simulate_expression(rng)
    values[:20] = 1
    table = build_table(values, rng.normal(size=SAMPLE_COUNT), "binary")
    assert table["family_p_value"][0] == 1
    assert table["family_p_value"].min() > 0.05


def test_build_competitive_table_is_empty_without_groupings():
    rng = np.random.default_rng(0)
    values = simulate_expression(rng)
    assert build_table(values, values[0], "continuous", random_count=0).empty
