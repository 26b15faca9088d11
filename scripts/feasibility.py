from biomm.data.categories import Categories
from biomm.evaluation.batches import find_associated_batches
from biomm.evaluation.cohort import read_cohorts
from biomm.feasibility.curve import compute_learning_curve
from biomm.feasibility.tables import build_feasibility_table
from biomm.io.frames import write_tables
from biomm.preprocessing.storage import read_plan, read_splits
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    params = snakemake.params
    config = params.feasibility
    cohort = read_cohorts(snakemake.input, params.cohort_names)[0]
    split_data = read_splits(snakemake.input)[0]
    training = split_data.training
    categories = Categories.read(snakemake.input.categories)
    tables = {
        "feasibility": build_feasibility_table(
            training.sample_count,
            training.features.feature_count,
            categories.sizes,
            config,
            len(training.split_outputs()),
        ),
        "learning_curve": compute_learning_curve(
            training,
            categories,
            read_plan(snakemake.input.plan).sample_groups,
            config,
            split_data.get_seed_key(params.seed),
            find_associated_batches(cohort, params.batches, params.seed),
        ),
    }
    write_tables(snakemake.output, tables, **read_json(snakemake.input.data))
