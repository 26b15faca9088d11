from biomm.data.cohort import open_cohort
from biomm.data.layers import list_features
from biomm.io.frames import read_frame, write_tables
from biomm.methods.external.study import ScoringInputs, run_external_scores
from biomm.methods.external.terms import UnadjustedCohort
from biomm.preprocessing.storage import read_splits
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    cohorts = [
        UnadjustedCohort(open_cohort(store, pairing), read_frame(samples), read_frame(covariates))
        for store, pairing, samples, covariates in zip(
            files.stores, files.pairings, files.samples, files.covariates, strict=True
        )
    ]
    inputs = ScoringInputs(
        cohorts,
        params.outcome,
        read_splits(files) if files.get("plan") else [],
        read_frame(files.pairs),
        read_frame(files.names),
        len(list_features(read_json(files.features)["layers"])),
    )
    qc_log = QcLog()
    results, tables = run_external_scores(params.sections, params.files, inputs, qc_log)
    for result, path in zip(results.values(), snakemake.output.scores, strict=True):
        result.write(path)
    write_tables(snakemake.output, tables, simulated=read_json(files.data)["simulated"])
    qc_log.write(snakemake.output.qc_log)
