import re
import sys
import time
from dataclasses import replace

from snakemake.exceptions import WorkflowError

from biomm.data import MAIN_LAYER
from biomm.evaluation import DETAIL_TABLES
from biomm.methods import METHODS, Predictor
from biomm.methods.biomm.method import BioMM
from biomm.report.captions import CAPTIONS
from biomm.study.config import resolve_config
from biomm.study.forking.client import enable_fork_server
from biomm.study.paths import Study
from biomm.study.resources import estimate_stage1_minutes, list_stage1_jobs, scale_resource
from biomm.study.stamps import Stamps
from biomm.study.workarounds import (
    disable_default_rate_limiter,
    quote_interpreter_path,
    register_literal_paths,
)
from biomm.utils.errors import InputError
from biomm.utils.logging import defer_input_errors, read_input_errors, read_text_if_modified

try:
    settings = resolve_config(config, ", ".join(map(str, workflow.configfiles)) or "the config")
    study = Study(settings)
except InputError as error:
    raise WorkflowError(str(error)) from None

quote_interpreter_path()
register_literal_paths(filter(study.is_external, study.input_files))

START_TIME = time.time()
RESULTS = study.results_directory
WORK = study.work_directory
LOGS = f"{RESULTS}/logs"
RULES_DIRECTORY = workflow.current_basedir
ENVIRONMENT = "../../envs/biomm.yaml"

COHORT = f"{WORK}/cohorts/{{cohort}}"
LAYER = f"{WORK}/layers/{{layer}}"
INGESTED = f"{COHORT}/layers/{{layer}}"
RAW = f"{COHORT}/merged" if settings.layers else f"{COHORT}/layers/{MAIN_LAYER}"
PLAN = f"{WORK}/splits.npz"
GROUPS = f"{WORK}/groups.npz"
CATEGORIES = f"{WORK}/categories.npz"
SCORES = f"{WORK}/scores/{{method}}.{{learner}}.npz"
MODEL = f"{RESULTS}/model.npz"

SAVES_MODEL = "stacked" in settings.methods
STAGE1 = replace(settings.stage1, categories_per_job=1)  # that key changes no score
CAPTIONED_TABLES = ("metrics", "table1", "table2", "categories", "leaks", "batches", "feasibility")

stamps = Stamps(f"{WORK}/stamps")


wildcard_constraints:
    cohort="|".join(map(re.escape, study.cohorts)),
    layer="|".join(map(re.escape, study.layers)),
    learner=r"\w+",
    source=r"[^/]+",
    first=r"\d+",
    last=r"\d+",


def expand_cohorts(pattern):
    return expand(pattern, cohort=study.cohorts)


def expand_test_cohorts(pattern):
    return expand(pattern, cohort=study.test_cohorts)


def expand_layers(pattern):
    return expand(pattern, layer=study.layers, allow_missing=True)


def get_training_path(pattern):
    return pattern.format(cohort=study.train)


def get_score_files():
    return [SCORES.format(**predictor._asdict()) for predictor in settings.predictors]


def get_table_outputs(*names):
    """Return each result as TSV for users, and as Parquet for the report."""
    outputs = {}
    for name in names:
        path = f"{RESULTS}/{name}.tsv"
        if name in CAPTIONED_TABLES:
            path = report(path, f"../report/{name}.rst", category="Tables")
        outputs[name] = [path, f"{WORK}/tables/{name}.parquet"]
    return outputs


def as_literal(value):
    """Wrap users' text in a function, so that Snakemake finds no wildcards in its braces."""
    return lambda wildcards: value


def stamp(rule_name, get_files=as_literal(())):
    """Return the input function of a stamp over the rule's params and the user's `get_files`."""

    def get_stamp(wildcards):
        params = {
            name: value(wildcards) if callable(value) else value
            for name, value in getattr(rules, rule_name).params.items()
        }
        # The jobs of the fan-out share one stamp.
        names = [value for name, value in wildcards.items() if name not in ("first", "last")]
        files = filter(study.is_external, get_files(wildcards))
        return stamps.create_stamp(".".join([rule_name, *names]), params, files)

    return get_stamp


def get_download_prerequisites(wildcards):
    """Fetch the matrices only after all small files have been read and validated."""
    if not study.is_large_download(wildcards.source):
        return study.simulated_files
    # Not ancient(): Snakemake then overlooks changed settings in all that follows.
    return [*study.simulated_files, *rules.small_files.input]


def get_stage1_files(wildcards):
    with open(checkpoints.categories.get().output.category_count) as stream:
        jobs = list_stage1_jobs(int(stream.read()), settings.stage1.categories_per_job)
    return [rules.stage1.output[0].format(first=first, last=last) for first, last in jobs]


def get_kernel_cache(wildcards):
    return rules.compile_kernels.output if METHODS[wildcards.method].uses_learners else []


def get_matrix_checksum(wildcards):
    """Return None for a download, which does not exist yet."""
    path = study.get_matrix_file(wildcards.cohort, wildcards.layer)
    return stamps.get_checksum(path) if study.is_external(path) else None


def get_sample_id_files(wildcards):
    """The matrix's header selects among the ID columns of a sample table."""
    matrix = study.get_matrix_file(wildcards.cohort, MAIN_LAYER)
    return [matrix, *study.get_sample_files(wildcards.cohort).values()]


def get_cohort_files(names):
    """Return the inputs of `open_training_cohorts`."""
    return {
        "stores": expand(RAW, cohort=names),
        "pairings": expand(rules.pair.output.pairing, cohort=names),
        "features": rules.share.output.features,
        "covariates": expand(rules.covariates.output.covariates, cohort=names),
        "labels": expand(rules.samples.output.labels, cohort=names),
    }


def get_other_cohort_files(wildcards):
    return get_cohort_files([name for name in study.training_cohorts if name != wildcards.cohort])


def expand_held_out_cohorts(pattern):
    return expand(pattern, cohort=study.held_out_cohorts)


def get_feature_priors(wildcards):
    is_used = wildcards.method == "stacked" and study.get_prior_files()
    return [rules.feature_priors.output.priors] if is_used else []


def get_training_store(wildcards):
    if wildcards.cohort == study.train:
        return []
    return INGESTED.format(cohort=study.train, layer=wildcards.layer)


def get_input_checksums(wildcards):
    return {
        path: stamps.get_checksum(path) if study.is_external(path) else None
        for path in study.input_files
    }


ADJUSTED_STORES = expand_cohorts(f"{COHORT}/adjusted")
SAMPLE_TABLES = expand_cohorts(f"{COHORT}/samples.parquet")
COVARIATE_TABLES = expand_cohorts(f"{COHORT}/covariates.parquet")
LABEL_TABLES = expand_cohorts(f"{COHORT}/labels.parquet")
