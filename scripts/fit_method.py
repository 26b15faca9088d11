from dataclasses import replace

from biomm.data.categories import Categories
from biomm.data.feature_priors import FeaturePriors
from biomm.methods.results import run_method
from biomm.preprocessing.storage import read_splits
from biomm.utils.files import write_arrays
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    params = snakemake.params
    categories = Categories.read(snakemake.input.categories)
    method = params.method
    if snakemake.input.priors:
        method = replace(method, feature_priors=FeaturePriors.read(snakemake.input.priors[0]))
    model, result = run_method(method, read_splits(snakemake.input), categories, params.seed)
    result.write(snakemake.output.scores)
    write_arrays(snakemake.output.model, compress=True, **model.export_arrays())
