from biomm.methods.biomm.jobs import run_stage2
from biomm.preprocessing.storage import read_splits
from biomm.utils.files import read_arrays
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    params = snakemake.params
    stage1 = read_arrays(snakemake.input.stage1)
    result = run_stage2(read_splits(snakemake.input), stage1, params.stage2, params.seed)
    result.write(snakemake.output[0])
