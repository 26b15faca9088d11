from pathlib import Path

import pandas as pd

from biomm.io.frames import read_frame, write_tables
from biomm.report.provenance import write_provenance
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    simulated = read_json(snakemake.input.data)["simulated"]
    qc_log = pd.concat(map(read_frame, snakemake.input.qc_logs))
    write_tables(snakemake.output, {"notes": qc_log}, simulated=simulated)
    write_provenance(
        config_path=snakemake.output.config,
        provenance_path=snakemake.output.provenance,
        config=snakemake.params.config,
        checksums=snakemake.params.checksums,
        simulated=simulated,
    )
    for path in snakemake.params.obsolete_files:
        Path(path).unlink(missing_ok=True)
