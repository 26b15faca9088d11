from biomm.methods.biomm.jobs import compile_kernels
from biomm.preprocessing.storage import read_splits
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    compile_kernels(read_splits(snakemake.input)[0].training, snakemake.params.learners)
