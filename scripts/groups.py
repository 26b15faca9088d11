import numpy as np

from biomm.data import MAIN_LAYER
from biomm.data.cohort import open_cohort
from biomm.io.frames import read_frame
from biomm.preprocessing.groups import CohortSamples, assign_sample_groups
from biomm.utils.files import read_json, write_arrays
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    features = read_json(files.features)["layers"][MAIN_LAYER]
    opened = map(open_cohort, files.stores, files.pairings, strict=True)
    cohorts = [
        CohortSamples(
            cohort.name, cohort.get_matrix(features), read_frame(path).loc[cohort.samples]
        )
        for cohort, path in zip(opened, files.samples, strict=True)
    ]
    qc_log = QcLog()
    write_arrays(
        snakemake.output.groups,
        codes=assign_sample_groups(cohorts, snakemake.params.group, qc_log),
        cohort_codes=np.repeat(range(len(cohorts)), [len(cohort.samples) for cohort in cohorts]),
    )
    qc_log.write(snakemake.output.qc_log)
