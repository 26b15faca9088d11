from biomm.io.frames import read_frame
from biomm.io.matrices.cache import ingest_cached
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    ingest_cached(
        snakemake.input.matrix,
        snakemake.output[0],
        cache_directory=snakemake.params.cache_directory,
        checksum=snakemake.params.checksum,
        sample_ids=list(read_frame(snakemake.input.samples).index),
        detection_p=snakemake.params.detection_p,
        threads=snakemake.threads,
        sample_pattern=snakemake.params.sample_pattern,
    )
