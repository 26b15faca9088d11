from biomm.data.categories import Categories
from biomm.methods.biomm.jobs import flatten_stage1, import_learners, run_stage1
from biomm.preprocessing.storage import read_splits
from biomm.utils.files import write_arrays
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    params = snakemake.params
    import_learners(params.learners)
    arrays = run_stage1(
        read_splits(snakemake.input),
        Categories.read(snakemake.input.categories),
        range(int(snakemake.wildcards.first) - 1, int(snakemake.wildcards.last)),
        params.learners,
        params.stage1,
        params.seed,
    )
    write_arrays(snakemake.output[0], **flatten_stage1(arrays))
