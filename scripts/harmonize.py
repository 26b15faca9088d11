from biomm.data.harmonization import harmonize_store, read_training_scale
from biomm.io.store import Store
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    store = Store(snakemake.input.store)
    training = None
    if snakemake.input.training:
        training = read_training_scale(
            Store(snakemake.input.training), store, snakemake.params.is_pooled
        )
    qc_log = QcLog(snakemake.wildcards.cohort)
    harmonize_store(store, snakemake.output.store, qc_log, training, snakemake.params.convert_scale)
    qc_log.write(snakemake.output.qc_log)
