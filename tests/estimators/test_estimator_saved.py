from pathlib import Path

import pandas as pd
import pytest

from biomm import InputError, load_model

FORMAT_1 = Path(__file__).parents[1] / "formats" / "format1"


@pytest.fixture(scope="module")
def model():
    return load_model(FORMAT_1 / "model.npz")


@pytest.fixture
def X():
    return pd.read_table(FORMAT_1 / "matrix.tsv.gz", index_col=0).T.iloc[::-1, ::-1]


@pytest.fixture
def samples():
    return pd.read_csv(FORMAT_1 / "samples.csv", index_col=0)


def test_predict_gives_the_scores_of_the_command(model, X, samples):
    expected = pd.read_table(FORMAT_1 / "scores.tsv", index_col=0).loc[X.index]
    for scores in (model.predict(X, samples), model.predict(X.join(samples))):
        assert scores.index.equals(X.index)
        assert scores.to_numpy() == pytest.approx(expected["score"].to_numpy(), abs=1e-5)
        assert scores.attrs["adjustment"] == expected["adjustment"].iloc[0]


def test_predict_scores_one_sample_with_the_frozen_adjustment(model, X, samples):
    expected = model.predict(X, samples, adjust="frozen").iloc[0]
    assert model.predict(X[:1], samples).item() == pytest.approx(expected, abs=1e-6)


def test_predict_warns_about_imputed_values(model, X, samples):
    with pytest.warns(UserWarning, match=r"1 feature\(s\) imputed"):
        model.predict(X.iloc[:, 1:], samples)
    with pytest.warns(UserWarning, match="no age"):
        model.predict(X[:1], samples.assign(age=None))


def test_predict_rejects_invalid_input(model, X, samples):
    for arguments, message in [
        ((X.T, samples), "samples in rows"),
        ((X.to_numpy(), samples), "must be a DataFrame"),
        ((X, samples.assign(age=12 * samples["age"])), "far outside"),
        ((X,), "no column 'age'"),
        ((X, samples[1:]), "lacks the samples"),
        ((X.iloc[[0, 0]], samples), "sample ID"),
        ((X.iloc[:, ::2], samples), "of the model's weight"),
        ((100 * X[:1], samples), "not on the training cohort's scale"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(*arguments)
    with pytest.raises(InputError, match="adjust must be"):
        model.predict(X, samples, adjust="own")
