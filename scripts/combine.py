from biomm.data.categories import Categories
from biomm.methods.combined import Combined, replace_features_with_scores
from biomm.methods.results import MethodResult, run_method
from biomm.preprocessing.storage import read_splits
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    splits = replace_features_with_scores(read_splits(files), MethodResult.read(files.scores))
    _, result = run_method(Combined(), splits, Categories.read(files.categories), seed=0)
    result.write(snakemake.output[0])
