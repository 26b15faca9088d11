import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from benchmarks.studies import prepare_splits, prepare_study
from biomm.data.cohort import Cohort
from biomm.data.dataset import Dataset
from biomm.io.store import write_store
from biomm.methods.external.config import ExternalScoreConfig
from biomm.methods.external.study import ScoringInputs, run_external_scores
from biomm.methods.external.terms import UnadjustedCohort
from biomm.outcomes import OutcomeConfig, get_outcome_type
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.config import CrossValidationConfig
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

PROBES = [f"cg{index:08d}" for index in range(40)]
RNG = np.random.default_rng(0)
BETAS = pd.DataFrame(RNG.uniform(0.05, 0.75, (40, 120)), PROBES).add_prefix("s")
WEIGHTS = pd.Series([4.0, -3, 2, 0.5, 0.25, 0.25], PROBES[:6])
SUMS = (WEIGHTS @ BETAS.loc[WEIGHTS.index]).to_numpy()
LATENT = SUMS - SUMS.mean() + RNG.logistic(size=120)
BINARY = OutcomeConfig(case=1)
CONTINUOUS = OutcomeConfig(continuous=True)
SURVIVAL = OutcomeConfig(case=1, time="time", horizon=1)
MULTICLASS = OutcomeConfig(classes=("a", "b", "c"))
LABELS = {
    BINARY: (LATENT > 0).astype(float),
    CONTINUOUS: LATENT,
    SURVIVAL: np.column_stack([np.exp(-LATENT), np.arange(120) % 4 > 0]),
    MULTICLASS: np.digitize(LATENT, [-1, 1]).astype(float),
}


def create_splits(config, training_count=60):
    """With all samples in training, the study is cross-validated."""
    parts = [part for part in np.hsplit(BETAS.to_numpy(), [training_count]) if part.size]
    outcome = get_outcome_type(config).from_labels(LABELS[config][:training_count], config)
    return prepare_splits(list(map(Dataset.from_matrix, parts)), outcome)


def build_table(weights=WEIGHTS, intercept=None, **columns):
    table = pd.DataFrame({"CoefficientTraining": weights, **columns})
    if intercept is not None:
        table.loc["intercept", "CoefficientTraining"] = intercept
    return table


@pytest.fixture
def run_score(tmp_path):
    def run(table, matrix=BETAS, outcome=CONTINUOUS, splits=(), samples=None, **settings):
        path = table
        if isinstance(table, pd.DataFrame):
            path = tmp_path / "weights.csv"
            table.to_csv(path, index_label="CpGmarker")
        names = list(matrix.columns)
        parts = [(list(matrix.index), matrix.to_numpy())]
        store = write_store(tmp_path / "store", names, parts, source="matrix.csv")
        cohort = Cohort("a", store, names, np.arange(len(names)), store.features)
        samples = pd.DataFrame(samples, names, dtype="string")
        samples.attrs["source"] = "samples.csv"
        inputs = ScoringInputs(
            [UnadjustedCohort(cohort, samples, pd.DataFrame(index=names))],
            outcome,
            splits,
            pd.DataFrame({"category": np.repeat(["x", "y", "z"], [2, 8, 30]), "feature": PROBES}),
            pd.DataFrame({"category": list("xyz"), "name": list("XYZ"), "n_features": [2, 8, 30]}),
            len(PROBES),
        )
        config = ExternalScoreConfig(str(path), **settings)
        results, tables = run_external_scores(
            {"id": config}, {"id": {"weights": path}}, inputs, QcLog()
        )
        return results["external", "id"], tables

    return run


def test_the_horvath_table_matches_methylcipher(run_score, data):
    betas = pd.read_table(data / "oracles/clocks_betas.tsv.gz", index_col=0)
    expected = pd.read_table(data / "oracles/clocks_expected.tsv.gz")["horvath2013"].to_numpy()
    path = data / "upstream/13059_2013_3156_MOESM23_ESM.csv"
    # The oracle rounds the intercept to 0.696, and counts a missing beta as 0.
    result, tables = run_score(path, betas.fillna(0))
    rounding = 21 * (0.696 - 0.695507258)
    assert result.predictions[:, 0] + rounding == pytest.approx(expected, abs=1e-4)
    assert result.is_calibrated
    assert tables["external_coverage"]["present_count"].item() == 353


@pytest.mark.parametrize(
    "matrix", [BETAS, 100 * BETAS, logit(BETAS) / np.log(2)], ids=["betas", "percent", "M"]
)
def test_the_matrix_is_converted_to_the_scale_of_the_table(run_score, matrix):
    result, _ = run_score(build_table(intercept=1), matrix)
    assert result.predictions[:, 0] == pytest.approx(1 + SUMS, abs=1e-5)
    result, _ = run_score(build_table(intercept=0), matrix, scale="m_values")
    expected = WEIGHTS @ logit(BETAS.loc[WEIGHTS.index]) / np.log(2)
    assert result.predictions[:, 0] == pytest.approx(expected.to_numpy(), abs=1e-4)


def test_standardized_values_need_a_table_on_that_scale(run_score):
    z_scores = ((BETAS.T - BETAS.mean(axis=1)) / BETAS.std(axis=1)).T
    with pytest.raises(InputError, match=r"apply to betas, and matrix\.csv has centered"):
        run_score(build_table(), z_scores)
    result, _ = run_score(build_table(intercept=0), scale="standardized")
    expected = WEIGHTS @ z_scores.loc[WEIGHTS.index]
    assert result.predictions[:, 0] == pytest.approx(expected.to_numpy(), abs=1e-4)


def test_missing_values_take_the_means_of_the_table_or_else_of_the_cohort(run_score):
    matrix = BETAS.drop(index=PROBES[3])
    matrix.loc[PROBES[2], "s0"] = np.nan
    result, tables = run_score(build_table(intercept=0, mean=0.3), matrix)
    expected = WEIGHTS @ matrix.reindex(WEIGHTS.index).fillna(0.3)
    assert result.predictions[:, 0] == pytest.approx(expected.to_numpy(), abs=1e-5)
    assert result.is_calibrated
    coverage = tables["external_coverage"].filter(like="_coverage").iloc[0]
    assert list(coverage) == pytest.approx([5 / 6, 0.95, 0.75])

    result, _ = run_score(build_table(intercept=0), matrix)
    expected = WEIGHTS @ matrix.T.fillna(matrix.mean(axis=1)).T.reindex(WEIGHTS.index, fill_value=0)
    assert result.predictions[:, 0] == pytest.approx(expected.to_numpy(), abs=1e-5)
    assert not result.is_calibrated  # the absent probe shifts every score


def test_low_coverage_is_refused_by_weight_and_not_by_count(run_score):
    run_score(build_table(), BETAS.drop(index=PROBES[3:6]))
    with pytest.raises(InputError, match=rf"external_scores\.id: .* 60\.0% .* '{PROBES[0]}'"):
        run_score(build_table(), BETAS.drop(index=PROBES[0]))
    run_score(build_table(), BETAS.drop(index=PROBES[0]), min_coverage=0.6)
    matrix = BETAS.copy()
    matrix.loc[PROBES[:2], "s7"] = np.nan
    with pytest.raises(InputError, match=r"sample 's7' has features for 30\.0%"):
        run_score(build_table(), matrix)
    with pytest.raises(InputError, match=r"0\.0% of the absolute weight"):
        run_score(build_table(WEIGHTS.set_axis(list("ABCDEF"))))


def test_covariate_terms_come_from_the_sample_table(run_score):
    table = build_table(pd.concat([WEIGHTS, pd.Series({"Age": 0.5, "sex=M": 2})]), intercept=0)
    samples = {"age": np.arange(120), "sex": ["Male", "female"] * 60}
    result, tables = run_score(table, samples=samples)
    expected = SUMS + 0.5 * np.arange(120) + np.tile([2, 0], 60)
    assert result.predictions[:, 0] == pytest.approx(expected, abs=1e-5)
    assert tables["external_coverage"]["feature_count"].item() == len(WEIGHTS)
    with pytest.raises(InputError, match="'Age' are neither features"):
        run_score(table, samples={"sex": samples["sex"]})
    with pytest.raises(InputError, match="Use the same coding"):
        run_score(table, samples=samples | {"sex": ["1", "2"] * 60})


def test_categories_are_ranked_by_their_share_of_the_weight(run_score):
    table = run_score(build_table())[1]["external_categories"]
    weights = WEIGHTS.abs() * BETAS.loc[WEIGHTS.index].std(axis=1)
    fraction = weights.iloc[:2].sum() / weights.sum()
    assert table[["category", "rank", "feature_count"]].to_numpy().tolist() == [
        ["x", 1, 2],
        ["y", 2, 4],
    ]
    assert list(table["enrichment"]) == pytest.approx([fraction / 0.05, (1 - fraction) / 0.2])


def test_published_log_odds_are_kept_and_other_scores_are_recalibrated_in_training(run_score):
    splits = create_splits(BINARY)
    result, _ = run_score(build_table(intercept=-2), outcome=BINARY, splits=splits, link="logit")
    assert result.predictions[60:, 0] == pytest.approx(expit(SUMS[60:] - 2), abs=1e-6)
    result, _ = run_score(build_table(), outcome=BINARY, splits=splits)
    reference = LogisticRegression(alpha=0).fit(SUMS[:60, None], LABELS[BINARY][:60])
    expected = reference.predict_proba(SUMS[60:, None])[:, 1]
    assert result.predictions[60:, 0] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("outcome", [BINARY, CONTINUOUS, SURVIVAL])
@pytest.mark.parametrize("training_count", [0, 60, 120])
def test_the_ranking_is_the_published_one(run_score, outcome, training_count):
    splits = create_splits(outcome, training_count) if training_count else []
    tested = slice(training_count % 120, None)
    for sign, reverse in [(1, False), (-1, True), (-1, False)]:
        result, _ = run_score(
            build_table(sign * WEIGHTS), outcome=outcome, splits=splits, reverse=reverse
        )
        direction = -sign if reverse else sign
        order = np.argsort(direction * SUMS[tested])
        assert (np.diff(result.predictions[tested, 0][order]) > 0).all()
        assert result.is_calibrated == (training_count == 60 and direction == 1)


def test_a_held_out_cohort_is_recalibrated_without_its_own_labels(run_score):
    cohorts = [
        RawCohort.create(part, PROBES, pd.DataFrame(index=range(40)), str(index))
        for index, part in enumerate(np.hsplit(BETAS.to_numpy(), 3))
    ]

    def predict(labels):
        study = prepare_study(
            cohorts,
            get_outcome_type(BINARY)(labels),
            np.arange(120),
            cross_validation=CrossValidationConfig(leave_cohort_out=True),
            training_count=3,
        )
        return run_score(build_table(), outcome=BINARY, splits=study.splits)[0].predictions[:, 0]

    labels = LABELS[BINARY]
    expected = predict(labels)
    actual = predict(np.append(np.roll(labels[:40], 1), labels[40:]))
    assert actual[:40] == pytest.approx(expected[:40])
    assert actual[40:] != pytest.approx(expected[40:], abs=0.01)


def test_one_score_for_several_classes_needs_training(run_score):
    result, _ = run_score(build_table(), outcome=MULTICLASS, splits=create_splits(MULTICLASS))
    correlations = np.corrcoef(SUMS[60:], result.predictions[60:].T)[0, 1:]
    assert correlations[0] < -0.9
    assert correlations[2] > 0.9
    with pytest.raises(InputError, match=r"1 column\(s\) of coefficients for 3 classes"):
        run_score(build_table(), outcome=MULTICLASS)


def test_class_columns_are_matched_by_name(run_score):
    table = pd.DataFrame({"C": WEIGHTS, "A": -WEIGHTS, "B": 0 * WEIGHTS})
    table = table.add_prefix("CoefficientTraining:")
    result, _ = run_score(table, outcome=MULTICLASS, link="logit")
    expected = expit(np.outer(SUMS, [-1, 0, 1])) / 1.5
    assert result.predictions == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match=r"differ from outcome\.classes"):
        run_score(table, outcome=BINARY)
