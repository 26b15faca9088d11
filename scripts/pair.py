from biomm.data.cohort import write_pairing
from biomm.data.pairing import pair_samples
from biomm.io.frames import read_frame
from biomm.io.store import Store
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    qc_log = QcLog(snakemake.wildcards.cohort)
    labels_path = snakemake.input.get("labels")
    columns, features = pair_samples(
        Store(snakemake.input.store),
        read_frame(snakemake.input.samples),
        qc_log,
        missing=snakemake.params.missing,
        training_labels=read_frame(labels_path)["label"] if labels_path else None,
    )
    write_pairing(snakemake.output.pairing, snakemake.wildcards.cohort, columns, features)
    qc_log.write(snakemake.output.qc_log)
