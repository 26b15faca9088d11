from biomm.data.covariates.references import REFERENCE_READERS, read_references, save_references
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = {name: path for name in REFERENCE_READERS if (path := snakemake.input.get(name))}
    save_references(snakemake.output[0], read_references(files))
