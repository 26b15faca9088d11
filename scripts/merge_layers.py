from biomm.data.layers import merge_layers
from biomm.io.frames import read_frame
from biomm.io.store import Store
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    stores = dict(zip(snakemake.params.layers, map(Store, snakemake.input.stores), strict=True))
    merge_layers(snakemake.output[0], stores, read_frame(snakemake.input.samples))
