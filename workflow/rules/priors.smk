rule feature_priors:
    """Match the outside evidence of `annotation.feature_priors` to the shared features."""
    input:
        features=rules.share.output.features,
        tables=as_literal(list(study.get_prior_files().values())),
        stamp=stamp("feature_priors", as_literal(list(study.get_prior_files().values()))),
    output:
        priors=f"{WORK}/feature_priors.npz",
        qc_log=f"{WORK}/qc/feature_priors.parquet",
    log:
        f"{LOGS}/feature_priors.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(4000),
        runtime=scale_resource(10),
    params:
        layers=list(study.get_prior_files()),
    script:
        "../../scripts/feature_priors.py"


if study.get_prior_files():
    FEATURE_QC_LOGS.append(rules.feature_priors.output.qc_log)
