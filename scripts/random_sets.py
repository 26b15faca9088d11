from biomm.data.categories import Categories
from biomm.methods.random_sets import score_groupings
from biomm.preprocessing.storage import read_splits
from biomm.utils.files import read_arrays, write_arrays
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    scores = score_groupings(
        read_splits(files),
        Categories.read(files.categories),
        read_arrays(files.genes)["genes"],
        params.random_count,
        params.method,
        params.seed,
    )
    write_arrays(snakemake.output[0], **scores._asdict())
