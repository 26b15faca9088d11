"""Each file as users save it gives the study of its clean equivalent, or a specific refusal.

The steps before the models run in process, through the functions that the workflow's scripts call.
"""

import re
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import yaml

from benchmarks.common import DATA
from biomm.data import MAIN_LAYER
from biomm.data.annotation import AnnotationFiles, read_annotation
from biomm.data.cohort import Cohort
from biomm.data.covariates.table import build_covariate_table, impute_covariates
from biomm.data.features import intersect_features, read_exclusion_lists
from biomm.data.harmonization import harmonize_store, read_training_scale
from biomm.data.mapping import build_category_mapping
from biomm.data.pairing import pair_samples
from biomm.data.samples import read_samples_and_labels
from biomm.io.frames import read_frame, write_frame
from biomm.io.matrices.ingest import ingest_matrix
from biomm.io.store import Store
from biomm.study.config import resolve_config
from biomm.study.paths import Study
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

CASES = DATA.resolve().parent / "cases"
CASE_NAMES = sorted(path.parent.name for path in CASES.glob("*/variant"))
# The other cases must be read, even where their README allows a refusal.
AMBIGUOUS_CASES = ("thousands-separators", "gmt-repeated-name")


def read_refusal_pattern(name):
    readme = (CASES / "README.md").read_text()
    return re.search(rf"^\| `{name}` \|.*\| `(.+)` \|$", readme, re.MULTILINE)[1].replace(
        r"\|", "|"
    )


def prepare_cohort(study, name, directory):
    """Return the paired cohort, its labels and its covariates."""
    config = study.config.cohorts[name]
    qc_log = QcLog(name)
    is_training = name == study.train
    samples, labels = read_samples_and_labels(
        study.get_sample_files(name)["table"],
        config,
        study.measured_covariates,
        study.categorical_covariates,
        is_training,
    )
    write_frame(directory / "samples.parquet", samples)
    samples = read_frame(directory / "samples.parquet")
    parsed = ingest_matrix(
        study.get_matrix_file(name, MAIN_LAYER),
        directory / "parsed",
        list(samples.index),
        config.detection_p,
    )
    training = None
    if not is_training:
        training = read_training_scale(Store(directory.parent / study.train / "store"), parsed)
    store = harmonize_store(parsed, directory / "store", qc_log, training, config.convert_scale)
    columns, features = pair_samples(
        store, samples, qc_log, study.config.missing, labels["label"] if is_training else None
    )
    cohort = Cohort(name, store, list(columns.index), columns.to_numpy(), features)
    covariates = build_covariate_table(
        cohort, samples, study.measured_covariates, study.categorical_covariates, {}, qc_log
    )
    return cohort, labels.loc[cohort.samples, ["label"]], impute_covariates(covariates, qc_log)


def prepare_study(directory):
    """Return all that the models get from the study in the working directory, as named tables."""
    study = Study(resolve_config(yaml.safe_load(Path("study.yaml").read_text())))
    qc_log = QcLog()
    tables = {}
    cohorts = []
    for name in study.cohorts:
        cohort, labels, covariates = prepare_cohort(study, name, directory / name)
        cohorts.append(cohort)
        tables |= {f"{name} labels": labels, f"{name} covariates": covariates}
    config = study.get_annotation(MAIN_LAYER)
    files = AnnotationFiles(**study.get_annotation_files(MAIN_LAYER))
    annotation, positions = read_annotation(files, config, qc_log)
    links_path = directory / "links.parquet"
    write_frame(links_path, annotation.links)
    excluded = read_exclusion_lists(
        study.get_feature_lists("exclude"), cohorts, [links_path], qc_log
    )
    layers = intersect_features(cohorts, {MAIN_LAYER: positions}, excluded, qc_log)
    mapping = build_category_mapping({MAIN_LAYER: annotation}, layers, {MAIN_LAYER: config})
    tables["categories"] = mapping.pairs[["category", "feature"]].reset_index(drop=True)
    for cohort in cohorts:
        tables[f"{cohort.name} matrix"] = cohort.read_frame(layers[MAIN_LAYER])
    return tables


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", CASE_NAMES)
def test_variant_matches_clean_study(tmp_path, name):
    with chdir(CASES / name / "variant"):
        if name in AMBIGUOUS_CASES:
            with pytest.raises(InputError, match=read_refusal_pattern(name)):
                prepare_study(tmp_path / "variant")
            return
        actual = prepare_study(tmp_path / "variant")
    with chdir(CASES / name / "clean"):
        expected = prepare_study(tmp_path / "clean")
    assert actual.keys() == expected.keys()
    for key, table in expected.items():
        if key.endswith("covariates"):  # a variant may rename a column
            table.columns = actual[key].columns
        pd.testing.assert_frame_equal(actual[key], table, obj=key, rtol=1e-6)
