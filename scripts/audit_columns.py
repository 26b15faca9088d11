from biomm.data.validation import check_audit_columns, is_any_simulated
from biomm.io.frames import read_frame
from biomm.utils.files import write_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    params = snakemake.params
    tables = list(map(read_frame, snakemake.input.samples))
    check_audit_columns(tables, params.batches, params.group, params.subsets)
    write_json(snakemake.output[0], {"simulated": params.simulated or is_any_simulated(tables)})
