from biomm.io.frames import read_frame
from biomm.preprocessing.cohorts import (
    TrainingAdjustment,
    adjust_raw_test_cohort,
    open_raw_cohort,
    write_adjusted_store,
)
from biomm.preprocessing.covariates import pool_covariates
from biomm.utils.files import write_arrays
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    cohort = open_raw_cohort(files.store, files.pairing, files.features, files.covariates)
    qc_log = QcLog(snakemake.wildcards.cohort)
    tables = list(map(read_frame, files.training_covariates))
    adjusted = adjust_raw_test_cohort(
        cohort,
        pool_covariates(tables),
        TrainingAdjustment.read(files.adjustment),
        snakemake.params.adjustment,
        qc_log,
        reference_covariates=tables[0],
    )
    write_adjusted_store(snakemake.output.store, cohort, adjusted.features)
    write_arrays(snakemake.output.covariates, covariates=adjusted.covariates)
    qc_log.write(snakemake.output.qc_log)
