from biomm.methods.biomm.jobs import gather_stage1
from biomm.utils.files import write_arrays
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    gathered = gather_stage1(snakemake.input.jobs)
    for learner, path in zip(snakemake.params.learners, snakemake.output, strict=True):
        write_arrays(path, **gathered[learner])
