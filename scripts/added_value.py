from biomm.evaluation.added_value import build_added_value_table
from biomm.evaluation.cohort import read_cohorts, select_test_cohorts
from biomm.io.frames import read_frame, write_tables
from biomm.methods.results import read_results
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    table = build_added_value_table(
        read_results(files.scores),
        select_test_cohorts(read_cohorts(files, snakemake.params.cohort_names)),
        snakemake.params.primary,
        read_frame(files.metrics),
        read_frame(files.batches),
    )
    write_tables(
        snakemake.output, {"added_value": table}, simulated=read_json(files.data)["simulated"]
    )
