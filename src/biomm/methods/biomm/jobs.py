"""BioMM as workflow jobs: stage 1 fans out over categories, and stage 2 gathers them."""

import atexit
import gc
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.learners import create_learner
from biomm.methods.base import FitDiagnostics
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.stage1 import fit_category
from biomm.methods.biomm.stage2 import build_diagnostics, fit_calibrated_stage2
from biomm.methods.results import MethodResult, SplitScores, collect_result
from biomm.preprocessing.split_data import SplitData
from biomm.utils.files import StrPath, read_arrays
from biomm.utils.logging import logger

# One learner's stage 1. "scores/<split index>" is categories x samples x outputs, with the
# out-of-bag scores of the training samples first; "importances" is members x outputs.
type Stage1Arrays = dict[str, np.ndarray]


def import_learners(learners: Iterable[str]) -> None:
    """Import with the garbage collector off, which saves a fifth of a job's start-up."""
    gc.disable()
    for learner in learners:
        create_learner(learner)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def compile_kernels(training: TrainingSet, learners: Iterable[str]) -> None:
    """Fill numba's cache, or load from it. The kernels' types depend on the sample count."""
    training = training.split_outputs()[0]
    values = training.features.read(slice(2))
    for learner in map(create_learner, learners):
        learner.compile_kernels(values, *training.outcome.get_objective(learner.losses))


def run_stage1(
    splits: Sequence[SplitData],
    categories: Categories,
    category_indices: Iterable[int],
    learners: Sequence[str],
    config: Stage1Config,
    seed: int,
) -> dict[str, Stage1Arrays]:
    """Fit, score and discard the model of each category, split and learner."""
    parts: dict[str, dict[str, list[np.ndarray]]] = {name: defaultdict(list) for name in learners}
    outputs = [data.training.split_outputs() for data in splits]
    compile_kernels(splits[0].training, learners)  # so that the logged time is that of fitting
    start_time = time.process_time()
    for category_index in category_indices:
        category_id = str(categories.ids[category_index])
        for split_index, data in enumerate(splits):
            training_values, test_values = data.read(categories.get_rows(category_index))
            seed_key = data.get_seed_key(seed)
            for learner in learners:
                scores = []
                importances = []
                for training in outputs[split_index]:
                    model = fit_category(
                        training_values, training, category_id, learner, config, seed_key
                    )
                    scores.append(np.append(model.out_of_bag_scores, model.predict(test_values)))
                    importances.append(model.feature_importances)
                parts[learner][f"scores/{split_index}"].append(np.column_stack(scores)[None])
                if split_index == 0:
                    parts[learner]["importances"].append(np.column_stack(importances))
    logger.info("Fitted in %.2f CPU s", time.process_time() - start_time)
    return {
        learner: {name: np.concatenate(arrays) for name, arrays in learner_parts.items()}
        for learner, learner_parts in parts.items()
    }


def flatten_stage1(arrays_by_learner: Mapping[str, Stage1Arrays]) -> dict[str, np.ndarray]:
    """Name the arrays "<learner>/<name>", for one file."""
    return {
        f"{learner}/{name}": array
        for learner, arrays in arrays_by_learner.items()
        for name, array in arrays.items()
    }


def gather_stage1(job_paths: Sequence[StrPath]) -> dict[str, Stage1Arrays]:
    """Concatenate the jobs' files over the categories, for each learner."""
    jobs = [read_arrays(path) for path in job_paths]
    gathered: dict[str, Stage1Arrays] = defaultdict(dict)
    for key in list(jobs[0]):
        learner, name = key.split("/", 1)
        gathered[learner][name] = np.concatenate([job.pop(key) for job in jobs])
    return gathered


def run_stage2(
    splits: Sequence[SplitData], stage1: Stage1Arrays, config: Stage2Config, seed: int
) -> MethodResult:
    """Fit and score stage 2 in every split."""
    split_scores = []
    diagnostics = []
    for split_index, data in enumerate(splits):
        scores = stage1[f"scores/{split_index}"]
        training_scores, test_scores = np.split(scores, [data.training.sample_count], axis=1)
        seed_key = data.get_seed_key(seed)
        columns = []
        out_of_fold = []
        for output_index, training in enumerate(data.training.split_outputs()):
            out_of_bag_scores = training_scores[..., output_index]
            model, column = fit_calibrated_stage2(out_of_bag_scores, training, config, seed_key)
            columns.append(model.predict(test_scores[..., output_index]))
            out_of_fold.append(column)
            if split_index == 0:
                importances = stage1["importances"][:, output_index]
                diagnostics.append(
                    build_diagnostics(model, out_of_bag_scores, importances, column, training)
                )
        predictions = data.training.outcome.merge_outputs(np.column_stack(columns))
        split_scores.append(SplitScores(predictions, test_scores, np.column_stack(out_of_fold)))
    return collect_result(
        [data.split for data in splits], split_scores, FitDiagnostics.stack(diagnostics)
    )
