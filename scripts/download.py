from biomm.io.download.fetch import fetch_source, link_download
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    params = snakemake.params
    path = fetch_source(params.source, params.cache_directory, params.mirror, params.retry_policy)
    link_download(snakemake.output[0], path)
