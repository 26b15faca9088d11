from biomm.data.cohort import open_cohort
from biomm.data.features import read_checked_lists
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    inputs = snakemake.input
    cohorts = list(map(open_cohort, inputs.stores, inputs.pairings, strict=True))
    qc_log = QcLog()
    link_paths = dict(zip(snakemake.params.layers, inputs.links, strict=True))
    read_checked_lists(inputs.flagged, cohorts, link_paths, qc_log)
    qc_log.write(snakemake.output.qc_log)
