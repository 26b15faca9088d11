import numpy as np
import pytest

from biomm.methods.external.config import ExternalScoreConfig
from biomm.methods.external.reader import read_weight_table
from biomm.utils.errors import InputError

HEADER = "CpGmarker,CoefficientTraining\n"


@pytest.fixture
def read_text(tmp_path):
    def read(text, companions=None, **settings):
        files = {}
        for kind, content in {"weights": text, **(companions or {})}.items():
            files[kind] = tmp_path / f"{kind}.txt"
            files[kind].write_text(content)
        return read_weight_table(files, ExternalScoreConfig("weights.txt", **settings))

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "intercept,1.5\ncg00000001,-2\ncg00000002,0.25\n",
        "\ufeffTable S3\n\nProbe ID;Weight\ncg00000001;\N{MINUS SIGN}2\ncg00000002;0,25\n"
        "cg00000003;0\n(Intercept);1,5\nTotal;-0,25\nSource: the supplement\n",
        "gene\tCpG\tcoef\nNA\tIntercept\t1.5\nA\tcg00000001_TC21\t-0.5\n"
        "A\tcg00000001_TC22\t-1.5\nB\tcg00000002_BC11\t2.5e-1\n",
        '"","coef"\n"(Intercept)",1.5\n"cg00000001",-2\n"cg00000002",0.25\n',
    ],
)
def test_layouts_give_the_same_table(read_text, text):
    table = read_text(text)
    assert table.coefficients.iloc[:, 0].to_dict() == {"cg00000001": -2, "cg00000002": 0.25}
    assert (table.intercepts.tolist(), table.link, table.scale) == ([1.5], "identity", "betas")


def test_settings_replace_what_the_table_says(read_text):
    text = "gene,first,second\nintercept,1,2\nA,3,\nB,4,5\n"
    means = {"means": "id,average\nB,7\nC,8\n"}
    table = read_text(text, means, column="second", intercept=-1.0, link="logit")
    assert table.coefficients["second"].to_dict() == {"B": 5}
    assert table.means.to_dict() == {"B": 7}
    assert (table.intercepts.tolist(), table.link, table.scale) == ([-1], "logit", "unchanged")


def test_a_table_without_an_intercept_has_no_link(read_text):
    table = read_text(HEADER + "cg00000001,2\n")
    assert table.link is None
    assert np.isnan(table.means["cg00000001"])


def test_a_term_that_export_escaped_is_restored(read_text):
    assert list(read_text(HEADER + "'=A1,2\n'B,3\n").means.index) == ["=A1", "'B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "cg00000001,1\ncg00000001,2\n", "duplicate term 'cg00000001'"),
        (HEADER + "cg00000001,1\ncg00000002,\n", "non-numeric value for 'cg00000002'"),
        (HEADER + "cg00000001,1\ncg00000002,<0.01\n", "'cg00000002': '<0.01'"),
        (HEADER + "cg00000001,1\ncg00000002,inf\n", "non-numeric value for 'cg00000002'"),
        (HEADER + "cg00000001,1\n,2\n", "empty in a row that has a value"),
        (HEADER + "intercept,1\ncg00000001,0\n", "no term with a nonzero"),
        ("CpG,beta,p\ncg00000001,1,0.1\n", "Set the score's `column` to one of 'beta', 'p'"),
        ("CpG,weight,mean\ncg00000001,1,-3\ncg00000002,1,2\n", "not betas"),
    ],
)
def test_invalid_tables_are_rejected(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


@pytest.mark.parametrize("metadata", ["[", "[]", '{"format": 1, "link": "probit"}'])
def test_invalid_metadata_is_rejected(read_text, metadata):
    with pytest.raises(InputError, match=r"metadata\.txt"):
        read_text(HEADER + "cg00000001,1\n", {"metadata": metadata})
