from biomm.data.cohort import open_cohort
from biomm.data.covariates.references import load_references
from biomm.data.covariates.sex import check_sex
from biomm.data.covariates.table import build_covariate_table, impute_covariates
from biomm.io.frames import read_frame, write_frame
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    cohort = open_cohort(snakemake.input.store, snakemake.input.pairing)
    samples = read_frame(snakemake.input.samples)
    qc_log = QcLog(cohort.name)
    table = build_covariate_table(
        cohort,
        samples,
        names=snakemake.params.covariates,
        categorical=snakemake.params.categorical,
        references=load_references(snakemake.input.references),
        qc_log=qc_log,
    )
    write_frame(snakemake.output.covariates, impute_covariates(table, qc_log))
    check_sex(cohort, samples, read_frame(snakemake.input.positions), qc_log)
    qc_log.write(snakemake.output.qc_log)
