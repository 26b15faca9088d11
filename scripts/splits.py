import pandas as pd

from biomm.io.frames import read_frame, write_frame
from biomm.preprocessing.cohorts import TrainingAdjustment, open_training_cohorts
from biomm.preprocessing.plan import log_training, plan_study
from biomm.preprocessing.storage import write_plan
from biomm.utils.files import read_arrays
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    raw, outcome = open_training_cohorts(files)
    cohort = raw.to_training_cohort(
        outcome,
        TrainingAdjustment.read(files.adjustment).design,
        read_arrays(files.groups)["codes"],
    )
    plan = plan_study(
        cohort,
        [read_arrays(path)["covariates"] for path in files.test_covariates],
        params.adjustment,
        params.cross_validation,
        params.seed,
        [read_arrays(path)["covariates"] for path in files.held_out_covariates],
    )
    write_plan(snakemake.output.plan, plan, [part.data.features for part in raw.parts])
    qc_log = QcLog()
    raw.log_covariate_units(qc_log)
    log_training(plan, cohort, params.adjustment, qc_log)
    qc_logs = [qc_log.to_frame(), *map(read_frame, files.held_out_qc_logs)]
    write_frame(snakemake.output.qc_log, pd.concat(qc_logs))
