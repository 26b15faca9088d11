from biomm.data import MAIN_LAYER
from biomm.data.cohort import open_cohort
from biomm.data.features import intersect_features, read_exclusion_lists
from biomm.data.validation import validate_cohorts
from biomm.io.frames import read_frame
from biomm.utils.files import write_json
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    inputs = snakemake.input
    params = snakemake.params
    cohorts = list(map(open_cohort, inputs.stores, inputs.pairings, strict=True))
    label_tables = list(map(read_frame, inputs.labels))
    qc_log = QcLog()
    excluded = read_exclusion_lists(params.exclude, cohorts, inputs.links, qc_log)
    positions = dict(zip(excluded, map(read_frame, inputs.positions), strict=True))
    layers = intersect_features(cohorts, positions, excluded, qc_log)
    validate_cohorts(
        cohorts, label_tables, params.outcomes, layers[MAIN_LAYER], params.training_count
    )
    write_json(snakemake.output.features, {"layers": layers})
    qc_log.write(snakemake.output.qc_log)
