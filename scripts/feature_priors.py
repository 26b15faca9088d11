from biomm.data.prior_tables import read_feature_priors
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    paths = dict(zip(snakemake.params.layers, snakemake.input.tables, strict=True))
    layers = read_json(snakemake.input.features)["layers"]
    qc_log = QcLog()
    read_feature_priors(paths, layers, qc_log).write(snakemake.output.priors)
    qc_log.write(snakemake.output.qc_log)
