"""Draft a config from a user's files. A setting that they do not determine must be an option."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
import yaml

from biomm.data.arrays import detect_array
from biomm.data.config import CohortConfig
from biomm.data.samples import read_sample_table, split_outcome
from biomm.io.builds import get_build
from biomm.io.delimited import normalize_name
from biomm.io.genes import read_genes
from biomm.io.matrices.ingest import ingest_matrix
from biomm.io.positions import read_positions
from biomm.io.tables import find_column, normalize_values
from biomm.outcomes.config import OutcomeConfig
from biomm.study.config import StudyConfig, resolve_config
from biomm.study.draft_outcome import OutcomeOptions, describe_outcome, draft_outcome
from biomm.study.endpoints import find_endpoint_pairs
from biomm.utils.config import get_schema_node, validate_config
from biomm.utils.errors import InputError

BATCH_COLUMNS = {"batch", "plate", "slide", "chip", "sentrixid", "sampleplate"}
# Matched against normalized column names. A family comes first, since it contains its members.
GROUP_COLUMNS = (
    "family|fam|fid|pedigree|household|twinpair|twin|pair",
    "subject|subj|participant|patient|donor|individual|person|iid|usubj",
)
GROUP_SUFFIX = "(id|identifier|no|nr|num|number|code|name|barcode)?"
MIN_GROUP_COUNT = 5  # a column with fewer values, such as patient: yes or no, holds no IDs
MANIFEST_BUILDS = {"450k": "hg19", "epic": "hg19", "epic_v2": "hg38", "msa": "hg38"}
COMMENT_WIDTH = 100
CONFIG_SOURCE = "the options"  # in validation errors


class CohortFiles(NamedTuple):
    matrix: str
    samples: str


@dataclass(frozen=True)
class DraftOptions(OutcomeOptions):
    """The options of `biomm init`."""

    training: Sequence[CohortFiles]
    tests: Sequence[CohortFiles] = ()
    name: str = "study"
    covariates: tuple[str, ...] = ()
    gene_sets: str | None = None
    genes: str | None = None
    positions: str | None = None


class Draft(NamedTuple):
    text: str  # commented YAML
    outcome_description: str


def _name_cohorts(role: str, cohorts: Sequence[CohortFiles]) -> dict[str, dict[str, str]]:
    return {
        f"{role}{number}" if len(cohorts) > 1 else role: files._asdict()
        for number, files in enumerate(cohorts, 1)
    }


def _pool_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables`, with each column under its name in the first table that has it."""
    pooled = tables[0]
    for table in tables[1:]:
        names = {name: find_column(pooled.columns, name) or name for name in table}
        pooled = pd.concat([pooled, table.rename(columns=names)], ignore_index=True)
    return pooled


def _check_outcome(
    outcome: dict[str, Any], tables: Sequence[pd.DataFrame], covariates: Sequence[str]
) -> OutcomeConfig:
    """Parse the labels, which reports an invalid value before the matrix is read."""
    config = validate_config(OutcomeConfig, outcome, CONFIG_SOURCE, prefix="outcome.")
    if name := find_column(config.columns, *covariates):
        raise InputError(f"--covariate {name!r} is part of the outcome.")
    for table in tables:
        split_outcome(table, config, is_training=True)
    return config


def _detect_group(samples: pd.DataFrame) -> str | None:
    """Return the family or subject column in which some, but not most, samples share one ID."""
    for pattern in GROUP_COLUMNS:
        for name in samples:
            if re.fullmatch(f"({pattern}){GROUP_SUFFIX}", normalize_name(name)):
                counts = normalize_values(samples[name]).value_counts()
                if len(counts) >= MIN_GROUP_COUNT and 1 < counts.max() <= len(samples) / 2:
                    return str(name)
    return None


def _draft_positions(options: DraftOptions, ids: list[str]) -> tuple[str | None, str | None]:
    """Return the setting `positions` and its genome build, each if it can be determined."""
    if options.positions:
        return options.positions, get_build(read_positions(options.positions))
    with TemporaryDirectory(dir=Path.cwd()) as directory:
        array = detect_array(ingest_matrix(options.training[0].matrix, directory, ids).features)
    if array is None:
        return None, None
    if array == "epic_v2" and options.genes and get_build(read_genes(options.genes)) == "hg19":
        return "source:manifest_epic_v2_hg19", "hg19"
    return f"source:manifest_{array}", MANIFEST_BUILDS[array]


def _draft_annotation(options: DraftOptions, ids: list[str]) -> dict[str, str]:
    annotation = {"gene_sets": options.gene_sets or "source:org_hs"}
    positions, build = _draft_positions(options, ids)
    if options.genes:
        annotation["genes"] = options.genes
    if positions:
        annotation.setdefault(
            "genes", "source:txdb_hg38" if build == "hg38" else "source:txdb_hg19"
        )
        annotation["positions"] = positions
    return annotation


def _iter_yaml_lines(section: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield `section` as YAML, with each key's description as a comment above it."""
    indent = "  " * len(path)
    for key, value in section.items():
        if description := get_schema_node(StudyConfig, (*path, key)).get("description"):
            if not path:
                yield ""
            prefix = f"{indent}# "
            yield from textwrap.wrap(
                description, COMMENT_WIDTH, initial_indent=prefix, subsequent_indent=prefix
            )
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _iter_yaml_lines(value, (*path, key))
        else:
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}"


def draft_config(options: DraftOptions) -> Draft:
    """Return a validated config."""
    tables = [
        read_sample_table(files.samples, CohortConfig(matrix=files.matrix), options.covariates)
        for files in options.training
    ]
    samples = _pool_tables(tables)
    source = ", ".join(files.samples for files in options.training)
    outcome = draft_outcome(samples, source, options)
    outcome_config = _check_outcome(outcome, tables, options.covariates)
    other_columns = [name for name in samples if name not in outcome_config.columns]
    if outcome_config.time:  # another endpoint is no baseline covariate either
        other_columns = [name for name in other_columns if not find_endpoint_pairs(samples, name)]
    training = _name_cohorts("train", options.training)
    # For each table by itself, because IDs such as 1, 2, 3 recur between cohorts.
    groups = (
        _detect_group(table.drop(columns=outcome["column"], errors="ignore")) for table in tables
    )
    raw_config = {
        "name": options.name,
        "outcome": outcome,
        "train": list(training) if len(training) > 1 else "train",
        "cohorts": training | _name_cohorts("test", options.tests),
        "annotation": _draft_annotation(options, list(tables[0].index)),
        "adjust": {"covariates": list(options.covariates), "pcs": 0},
        "batches": [name for name in other_columns if normalize_name(name) in BATCH_COLUMNS],
        "group": next(filter(None, groups), None),
        "methods": ["biomm", "stacked"],
        "learners": ["forest"],
        "stage1": {"categories_per_job": 10},
        "seed": 1,
    }
    if len(training) > 1 and not options.tests:
        raw_config["cross_validation"] = {"leave_cohort_out": False}
    header = f"# The sample table's other columns: {json.dumps(other_columns)}"
    text = "\n".join([header, *_iter_yaml_lines(raw_config)]) + "\n"
    resolve_config(yaml.safe_load(text), CONFIG_SOURCE)
    return Draft(text, describe_outcome(outcome))
