import json

import pandas as pd
import pytest
from click.testing import CliRunner

from biomm.cli import main


def run_bounds(*arguments):
    return CliRunner().invoke(main, ["bounds", *map(str, arguments)])


def run_bounds_json(*arguments):
    return json.loads(run_bounds(*arguments, "--json").output)


def test_bounds_ancestry_example():
    result = run_bounds_json("--example", "ancestry")
    assert result["samples"] == 1076
    assert round(result["exact"], 1) == 1075.1
    assert result["side"] == "sufficient"
    exact_count = run_bounds_json("--class", "tree", "-p", 611146, "--nodes", 3, "--classes", 3)
    assert int(exact_count["exact"]) == 1017


def test_bounds_breast_cancer_example():
    result = run_bounds_json("--example", "breast-cancer")
    assert result["samples"] == 30400
    assert result["vc_dimension"] == 190
    assert result["side"] == "necessary"
    assert result["bounds"][3]["exact"] == pytest.approx(708.75)
    assert "30,400 samples are necessary" in run_bounds("--example", "breast-cancer").output


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("epsilon", 0),
        ("delta", 1),
        ("noise", 0.5),
        ("bayes_error", -1),
        ("relevant", 101),
        ("hidden", -1),
        ("samples", 0),
        ("epsilon", "nan"),
        ("subclasses", 0),
    ],
)
def test_bounds_names_invalid_parameter(parameter, value):
    result = run_bounds("--features", 100, f"--{parameter.replace('_', '-')}", value)
    assert result.exit_code == 1
    assert f"{parameter} must be" in result.output


def test_bounds_writes_curves(tmp_path):
    assert run_bounds("--example", "ancestry", "--curves", tmp_path).exit_code == 0
    assert len(pd.read_table(tmp_path / "bounds.tsv")) == 70
