from biomm.io.download.check import check_sources
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    check_sources(snakemake.params.sources, snakemake.params.mirror, snakemake.params.timeout)
