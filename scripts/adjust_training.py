from biomm.preprocessing.cohorts import (
    adjust_training_cohort,
    open_training_cohorts,
    write_adjusted_store,
)
from biomm.utils.files import read_arrays
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    outputs = snakemake.output
    cohort, outcome = open_training_cohorts(files)
    sample_groups = read_arrays(files.groups)["codes"]
    adjusted, adjustment = adjust_training_cohort(
        cohort, outcome, sample_groups, snakemake.params.adjustment
    )
    for directory, part, features in zip(outputs.stores, cohort.parts, adjusted.parts, strict=True):
        write_adjusted_store(directory, part, features)
    adjustment.write(outputs.adjustment)
