"""The error of `stacked` in a real test cohort, when it is centered and when it keeps its level."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import show
from benchmarks.real_cohorts import read_real_cohort
from benchmarks.studies import prepare_study
from biomm.data.categories import Categories
from biomm.methods.stacked.method import Stacked
from biomm.outcomes import BinaryOutcome, ContinuousOutcome
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.rng import SeedKey

# The level does not depend on the gene sets, so two arbitrary ones stand in.
CATEGORIES = Categories.from_mapping({"a": range(50), "b": range(50, 100)})


class Task(NamedTuple):
    training: str
    test: str  # if it equals `training`, the cohort is split in half
    column: str
    case: object = None  # None for a continuous outcome
    covariates: tuple[str, ...] = ()
    min_test_label: float = -np.inf
    test_case_fraction: float | None = None


BRAIN = Task("brain/plate244", "brain/plates289_315", "age")
BLADDER = ("benchmark/bladder_invasion/gse32894", "benchmark/bladder_invasion/gse13507")
TASKS = {
    "brain age": BRAIN,
    "brain age, with sex": BRAIN._replace(covariates=("sex",)),
    "brain age, over 55": BRAIN._replace(min_test_label=55),
    "brain age, with sex, over 55": BRAIN._replace(covariates=("sex",), min_test_label=55),
    "ER, 12% cases": Task("breast/scanb", "breast/scanb", "er", 1, test_case_fraction=0.12),
    "ER, to TCGA": Task("breast/scanb", "breast/tcga", "er", 1),
    "ER, to TCGA, 12% cases": Task("breast/scanb", "breast/tcga", "er", 1, test_case_fraction=0.12),
    "bladder": Task(*BLADDER, "stage", "invasive"),
    "bladder, reversed": Task(*BLADDER[::-1], "stage", "invasive"),
}


def _select_labels(task: Task) -> list[pd.Series]:
    """Return the labels of the training and of the test samples."""
    training, test = (read_real_cohort(name)[1][task.column].dropna() for name in task[:2])
    if task.training == task.test:
        training = training[::2]
        test = test[1::2]
    if task.case is not None:
        training = training == task.case
        test = test == task.case
    if task.test_case_fraction:
        odds = task.test_case_fraction / (1 - task.test_case_fraction)
        test = pd.concat([test[~test], test[test][: round(odds * (~test).sum())]])
    return [training.astype(float), test[test > task.min_test_label].astype(float)]


def measure_error(task: Task, keep_level: bool = True) -> tuple[float, bool]:
    """Return the mean absolute error or the error rate, and whether the level is flagged."""
    labels = _select_labels(task)
    matrices, tables = zip(*map(read_real_cohort, task[:2]), strict=True)
    features = list(matrices[0].index.intersection(matrices[1].index))
    cohorts = [
        RawCohort.create(
            matrix.loc[features, series.index].to_numpy(),
            features,
            table.loc[series.index, list(task.covariates)],
            "cohort",
        )
        for matrix, table, series in zip(matrices, tables, labels, strict=True)
    ]
    outcome_type = ContinuousOutcome if task.case is None else BinaryOutcome
    outcome = outcome_type(labels[0].to_numpy())
    config = AdjustmentConfig(task.covariates, keep_level=keep_level)
    study = prepare_study(cohorts, outcome, np.arange(len(outcome)), config)
    (split,) = study.splits
    predictions = Stacked().fit(split.training, CATEGORIES, SeedKey(1)).predict(split.test)
    # The root of a squared error is the absolute error, and that of a 0/1 error is itself.
    errors = np.sqrt(outcome_type(labels[1].to_numpy()).compute_errors(predictions))
    return errors.mean(), any(record.code == "level_unknown" for record in study.qc_log.records)


def main() -> None:
    rows = {
        name: [measure_error(task, keep_level=False)[0], *measure_error(task)]
        for name, task in TASKS.items()
    }
    table = pd.DataFrame.from_dict(rows, "index", columns=["centered", "level", "ranking only"])
    show("Mean absolute error, or error rate", table.round(3))


if __name__ == "__main__":
    main()
