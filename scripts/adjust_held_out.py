from biomm.preprocessing.cohorts import (
    hold_out_cohort,
    open_raw_cohort,
    open_training_cohorts,
    write_adjusted_store,
)
from biomm.utils.files import read_arrays, write_arrays
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    cohort = open_raw_cohort(files.store, files.pairing, files.features, files.held_out_covariates)
    others, outcome = open_training_cohorts(files)
    groups = read_arrays(files.groups)
    is_other = groups["cohort_codes"] != params.cohort_names.index(cohort.name)
    qc_log = QcLog(cohort.name)
    held_out = hold_out_cohort(
        cohort, others, outcome, groups["codes"][is_other], params.adjustment, qc_log
    )
    write_adjusted_store(snakemake.output.store, cohort, held_out.features)
    write_arrays(snakemake.output.covariates, covariates=held_out.covariates)
    qc_log.write(snakemake.output.qc_log)
