from pathlib import Path

from biomm.simulation.demo import write_demo
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    write_demo(Path(snakemake.output[0]).parent, snakemake.params.simulation)
