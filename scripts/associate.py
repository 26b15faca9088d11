from biomm.evaluation.cohort import read_cohorts
from biomm.interpretation.associations import UnadjustedCohort, build_association_tables
from biomm.io.frames import read_frame, write_tables
from biomm.preprocessing.cohorts import open_raw_cohorts
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    raw_cohorts = dict(zip(params.cohort_names, open_raw_cohorts(files), strict=True))
    cohorts = [
        UnadjustedCohort.create(
            cohort, [raw_cohorts[member.name] for member in cohort.members], params.adjustment
        )
        for cohort in read_cohorts(files, params.cohort_names)
    ]
    features = read_frame(files.feature_table).join(read_frame(files.positions), on="feature")
    tables = build_association_tables(cohorts, features, params.batches)
    write_tables(snakemake.output, tables, simulated=read_json(files.data)["simulated"])
