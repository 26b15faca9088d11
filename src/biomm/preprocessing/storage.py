"""Pass a study's plan between workflow jobs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from biomm.data.matrix import ConcatenatedMatrix, StoredMatrix, SubMatrix
from biomm.io.store import Store
from biomm.outcomes import OUTCOME_TYPES
from biomm.preprocessing.plan import SplitPlan, StudyPlan
from biomm.preprocessing.split_data import SplitData, open_splits
from biomm.preprocessing.splits import Split
from biomm.utils.files import StrPath, read_arrays, write_arrays

NO_INDEX = -1


def write_plan(path: StrPath, plan: StudyPlan, raw: Sequence[SubMatrix]) -> None:
    """Write `plan`, and the position of each training cohort's matrix `raw` in its store."""
    arrays: dict[str, Any] = {
        "outcome_type": plan.outcome.name,
        "outcome_parameters": json.dumps(plan.outcome.get_parameters()),
        "labels": [outcome.labels for outcome in (plan.outcome, *plan.permuted_outcomes)],
        "covariates": plan.covariates,
        "cohort_codes": plan.cohort_codes,
        "standardize": plan.standardize,
    }
    if plan.sample_groups is not None:
        arrays["sample_groups"] = plan.sample_groups
    for cohort_index, matrix in enumerate(raw):
        arrays[f"raw_columns/{cohort_index}"] = matrix.columns
        if plan.splits[-1].split.fold_index is not None:  # only folds read the raw matrix
            arrays[f"raw_rows/{cohort_index}"] = np.asarray(matrix.rows, np.int32)
    identities = []
    for split_index, split_plan in enumerate(plan.splits):
        split = split_plan.split
        identity = (
            split.repeat_index,
            split.fold_index,
            split.permutation_index,
            split.held_out_cohort,
        )
        identities.append([NO_INDEX if index is None else index for index in identity])
        arrays[f"train_indices/{split_index}"] = split.train_indices
        arrays[f"test_indices/{split_index}"] = split.test_indices
        arrays[f"sample_weight/{split_index}"] = split_plan.sample_weight
        arrays[f"basis/{split_index}"] = split_plan.basis
        arrays[f"is_balanced/{split_index}"] = split_plan.is_balanced
        if split_plan.covariates is not None:
            arrays[f"covariates/{split_index}"] = split_plan.covariates
    write_arrays(path, identities=identities, **arrays)


def _build_plan(arrays: Mapping[str, np.ndarray]) -> StudyPlan:
    outcome_type = OUTCOME_TYPES[str(arrays["outcome_type"])]
    parameters = json.loads(str(arrays["outcome_parameters"]))
    outcome, *permuted_outcomes = (
        outcome_type(labels, **parameters) for labels in arrays["labels"]
    )
    splits = [
        SplitPlan(
            Split(
                arrays[f"train_indices/{split_index}"],
                arrays[f"test_indices/{split_index}"],
                *(None if index == NO_INDEX else index for index in identity),
            ),
            arrays[f"sample_weight/{split_index}"],
            arrays[f"is_balanced/{split_index}"],
            arrays[f"basis/{split_index}"],
            arrays.get(f"covariates/{split_index}"),
        )
        for split_index, identity in enumerate(arrays["identities"].tolist())
    ]
    return StudyPlan(
        splits,
        outcome,
        permuted_outcomes,
        arrays.get("sample_groups"),
        arrays["covariates"],
        arrays["cohort_codes"],
        bool(arrays["standardize"]),
    )


def read_plan(path: StrPath) -> StudyPlan:
    return _build_plan(read_arrays(path))


def read_splits(files: Mapping[str, Any]) -> list[SplitData]:
    """Open the `plan`, and the stores that `files` lists: `adjusted`, `raw` and `held_out`."""
    arrays = read_arrays(files["plan"])
    raw, adjusted, held_out = (
        [StoredMatrix(Store(directory)) for directory in files[key]]
        for key in ("raw", "adjusted", "held_out")
    )
    training = [
        SubMatrix(matrix, arrays.get(f"raw_rows/{index}"), arrays[f"raw_columns/{index}"])
        for index, matrix in enumerate(raw)
    ]
    return open_splits(_build_plan(arrays), ConcatenatedMatrix(training), adjusted, held_out)
