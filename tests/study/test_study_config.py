import jsonschema
import pytest
import yaml
from helpers import ROOT

from biomm import InputError
from biomm.methods import Predictor
from biomm.study.config import resolve_config
from biomm.study.paths import Study
from biomm.study.reference import format_key_table, format_schema

CONFIG = {
    "name": "study",
    "outcome": {"column": "label", "case": 1},
    "train": "a",
    "cohorts": {name: {"matrix": f"{name}.tsv", "samples": f"{name}.csv"} for name in "ab"},
    "annotation": {"gene_sets": "sets.gmt"},
}
SHIPPED_CONFIGS = ["config.yaml", "paper.yaml", "examples/replication.yaml"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": "c"}, "must be one of the cohorts"),
        ({"outcome": {"column": "label"}}, "outcome.case is missing"),
        ({"name": "../up"}, "name: "),
        ({"learners": ["forrest"]}, "learners.0: .*'forest'.*got 'forrest'"),
        ({"learners": ["svm", "svm"]}, "learners lists 'svm' more than once"),
        ({"learners": ["pca"], "methods": ["conventional"]}, "None of the learners 'pca'"),
        ({"adjust": {"covariates": ["label"]}}, "cannot be a covariate"),
        ({"adjust": {"pcs": True}}, "adjust.pcs: .*integer, got True"),
        ({"stage1": {"trees": 0}}, "stage1.trees: .* greater than or equal to 1, got 0"),
        ({"stage1": {"filter": {"topp": 2}}}, "'stage1.filter.topp'. Did you mean 'top'"),
        ({"stage2": {"filter": {"test": "chi_square"}}}, "cannot use chi_square on scores"),
        ({"cohorts": {"a": {"matrx": "a.tsv"}}}, "'cohorts.a.matrx'. Did you mean 'matrix'"),
        ({"cohorts": {"a": {"geo": "GSE1", "sample_pattern": "("}}}, "not a regular expression"),
        ({"layers": {"main": {"matrices": {}}}}, "'main' is reserved"),
        ({"conventional": {"sizes": [0]}}, "conventional: sizes must be at least 1"),
        ({"annotation": {"gene_sets": "absent.gmt"}}, "absent.gmt"),
        ({"annotation": {"gene_sets": "source:kegg"}}, "no source 'kegg'"),
        (
            {"outcome": {"continuous": True}, "stage1": {"filter": {"test": "wilcoxon"}}},
            "stage1.filter cannot use wilcoxon on a continuous outcome",
        ),
    ],
)
def test_resolve_config_names_the_invalid_setting(change, message):
    with pytest.raises(InputError, match=message):
        Study(resolve_config(CONFIG | change))


def test_resolve_config_applies_inheritance():
    cohorts = CONFIG["cohorts"]
    config = resolve_config(
        CONFIG
        | {
            "cohorts": {
                "a": cohorts["a"] | {"outcome": None},
                "b": cohorts["b"] | {"outcome": {"case": "ill"}},
            },
            "annotation": {"flank": 5.0, "exclude": ["snps.txt"]},
            "layers": {"rna": {"matrices": {"a": "x", "b": "y"}}},
        }
    )
    assert [cohort.outcome.case for cohort in config.cohorts.values()] == [1, "ill"]
    assert config.layers["rna"].annotation.flank == 5
    assert config.layers["rna"].annotation.exclude == ()


def test_predictors_follow_the_methods_learners_and_covariates():
    config = resolve_config(
        CONFIG
        | {
            "methods": ["conventional", "biomm"],
            "learners": ["pca", "svm"],
            "adjust": {"covariates": ["age"]},
        }
    )
    assert list(config.predictors)[:4] == [
        ("biomm", "pca"),
        ("biomm", "svm"),
        ("conventional", "svm"),
        ("covariates", "logit"),
    ]
    assert config.primary_predictor == Predictor("biomm", "pca")


@pytest.mark.parametrize("file_name", SHIPPED_CONFIGS)
def test_shipped_configs_are_valid(file_name):
    raw_config = yaml.safe_load((ROOT / "config" / file_name).read_text())
    assert Study(resolve_config(raw_config)).used_sources
    jsonschema.validate(raw_config, yaml.safe_load(format_schema()))


def test_generated_files_are_current():
    assert format_key_table() in (ROOT / "config/README.md").read_text()
    assert format_schema() == (ROOT / "workflow/schemas/config.schema.yaml").read_text().rstrip()
