from biomm.data.samples import read_samples_and_labels
from biomm.io.frames import write_frame
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    samples, labels = read_samples_and_labels(
        snakemake.input.table,
        cohort=snakemake.params.cohort,
        covariates=snakemake.params.covariates,
        categorical=snakemake.params.categorical,
        is_training=snakemake.params.is_training,
        extra=snakemake.input.get("extra"),
    )
    write_frame(snakemake.output.samples, samples)
    write_frame(snakemake.output.labels, labels)
