from biomm.data.categories import Categories
from biomm.evaluation.cohort import read_cohorts
from biomm.evaluation.tables import evaluate_study
from biomm.io.frames import read_frame, write_tables
from biomm.methods.random_sets import GroupingScores
from biomm.methods.results import read_results
from biomm.preprocessing.cohorts import open_raw_cohorts
from biomm.preprocessing.storage import read_plan, read_splits
from biomm.utils.files import read_arrays, read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    has_training = bool(files.get("plan"))
    tables = evaluate_study(
        read_results(files.scores),
        read_cohorts(files, params.cohort_names),
        read_splits(files)[0].training if has_training else None,
        Categories.read(files.categories),
        read_frame(files.names),
        GroupingScores(**read_arrays(files.random_sets)) if has_training else None,
        params.evaluation,
        seed=params.seed,
        primary=params.primary,
        batches=params.batches,
        permuted_outcomes=read_plan(files.plan).permuted_outcomes if has_training else (),
        raw_features=[cohort.data.features for cohort in open_raw_cohorts(files)],
    )
    write_tables(snakemake.output, tables, simulated=read_json(files.data)["simulated"])
