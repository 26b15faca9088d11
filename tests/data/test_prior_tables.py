import numpy as np
import pytest
from scipy.stats import halfnorm, norm

from biomm.data import MAIN_LAYER
from biomm.data.feature_priors import FeaturePriors
from biomm.data.prior_tables import read_feature_priors, read_prior_table
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

FEATURES = ["cg00000001", "cg00000002", "cg00000003"]


def _read(tmp_path, text):
    path = tmp_path / "priors.csv"
    path.write_text(text.replace("A,", "cg00000001,").replace("B,", "cg00000002,"))
    return read_prior_table(path, FEATURES, QcLog())


@pytest.mark.parametrize(
    ("text", "magnitudes", "signs"),
    [
        ("probe,z\nB,-3\nA,2\n", [2, 3], [1, -1]),
        ('"",logFC,AveExpr,t,P.Value\nA,1,5,2,0.1\nB,1,5,-3,0.1\n', [2, 3], [1, -1]),
        ("genes,feature,effect,standard_error\nX,A,1,0.5\nY,B,-6,2\n", [2, 3], [1, -1]),
        ("CpG,Beta,P\nA,0.1,0.05\nB,-2,0\n", norm.isf([0.025, 5e-301]), [1, -1]),
        ("feature,p_value\nA,0.05\nB,1\n", [norm.isf(0.025), 0], [0, 0]),
        ("feature,ICC\nA,0.9\nB,0.2\n", halfnorm.ppf([2 / 3, 1 / 3]), [0, 0]),
        ("feature,weight\nA,0.001\nB,-0.001\n", [1, 1], [1, -1]),
        ("probe,z\ncg00000001_TC21,1\ncg00000001_TC22,3\nB,-3\ncg00000003,NA\n", [2, 3], [1, -1]),
    ],
)
def test_read_prior_table_converts_evidence(tmp_path, text, magnitudes, signs):
    priors = _read(tmp_path, text)
    assert priors.magnitudes == pytest.approx([*magnitudes, 1])
    assert priors.signs.tolist() == [*signs, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,z\nTP53,1\nESR1,2\n", "matches 0 of the 3 features"),
        ("feature,z\nA,high\nB,2\n", "not finite numbers: 'high'"),
        ("feature,p\nA,7.3\nB,0.1\n", "p-values from 0 to 1"),
        ("feature,effect,se\nA,1,-1\nB,1,1\n", "standard errors"),
        ("feature,left,right\nA,1,2\nB,3,4\n", "exactly one numeric column"),
        ("feature,note\nA,x\nB,y\n", "exactly one numeric column"),
        ("feature,z\nA,2\nB,2\n", "fewer than 2 distinct values"),
    ],
)
def test_read_prior_table_rejects_bad_input(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        _read(tmp_path, text)


def test_read_feature_priors_concatenates_layers(tmp_path):
    path = tmp_path / "priors.tsv"
    path.write_text("feature\tz\nrna::TP53\t-2\nESR1\t4\n")
    qc_log = QcLog()
    layers = {MAIN_LAYER: FEATURES, "rna": ["ESR1", "TP53"]}
    read_feature_priors({"rna": path}, layers, qc_log).write(tmp_path / "priors.npz")
    priors = FeaturePriors.read(tmp_path / "priors.npz")
    assert priors.magnitudes.tolist() == [1, 1, 1, 4, 2]
    assert priors.signs.tolist() == [0, 0, 0, 1, -1]
    assert "signed evidence from 'z' for 2 of 2 features" in qc_log.records[0].reason


@pytest.mark.parametrize("values", [[1, np.inf], [[1, 2]], [1, 1, np.nan]])
def test_from_values_rejects_unusable_values(values):
    with pytest.raises(InputError, match="feature_priors"):
        FeaturePriors.from_values(np.array(values))
