rule samples:
    """Read a sample table, and separate the outcome from it."""
    input:
        unpack(lambda wildcards: study.get_sample_files(wildcards.cohort)),
        stamp=stamp("samples", get_sample_id_files),
    output:
        samples=f"{COHORT}/samples.parquet",
        labels=f"{COHORT}/labels.parquet",
    log:
        f"{LOGS}/samples/{{cohort}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(10),
    params:
        cohort=lambda wildcards: settings.cohorts[wildcards.cohort],
        covariates=as_literal(study.measured_covariates),
        categorical=as_literal(study.categorical_covariates),
        is_training=lambda wildcards: wildcards.cohort in study.training_cohorts,
    script:
        "../../scripts/samples.py"


rule ingest:
    """Stream a matrix into a memory-mapped float32 store."""
    input:
        matrix=lambda wildcards: study.get_matrix_file(wildcards.cohort, wildcards.layer),
        samples=rules.samples.output.samples,
        stamp=stamp(
            "ingest", lambda wildcards: [study.get_matrix_file(wildcards.cohort, wildcards.layer)]
        ),
    output:
        directory(f"{COHORT}/parsed/{{layer}}"),
    log:
        f"{LOGS}/ingest/{{cohort}}.{{layer}}.log",
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=scale_resource(1500, 500),
        runtime=scale_resource(10, 3),
    params:
        detection_p=lambda wildcards: settings.cohorts[wildcards.cohort].detection_p,
        sample_pattern=lambda wildcards: settings.cohorts[wildcards.cohort].sample_pattern,
        cache_directory=as_literal(settings.resources),
        checksum=get_matrix_checksum,
    script:
        "../../scripts/ingest.py"


rule harmonize:
    """Normalize the feature IDs, average replicate probes, and match the training scale."""
    input:
        store=rules.ingest.output[0],
        training=get_training_store,
        stamp=stamp("harmonize"),
    output:
        store=directory(INGESTED),
        qc_log=f"{COHORT}/qc/harmonize.{{layer}}.parquet",
    log:
        f"{LOGS}/harmonize/{{cohort}}.{{layer}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500, 500),
        runtime=scale_resource(10, 2),
    params:
        convert_scale=lambda wildcards: settings.cohorts[wildcards.cohort].convert_scale,
        is_pooled=lambda wildcards: wildcards.cohort in study.training_cohorts[1:],
    script:
        "../../scripts/harmonize.py"


rule merge_layers:
    """Put several data types on the same samples into one store."""
    input:
        stores=expand_layers(INGESTED),
        samples=rules.samples.output.samples,
        stamp=stamp("merge_layers"),
    output:
        directory(f"{COHORT}/merged"),
    log:
        f"{LOGS}/merge_layers/{{cohort}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1000),
        runtime=scale_resource(10, 2),
    params:
        layers=study.layers,
    script:
        "../../scripts/merge_layers.py"


rule pair:
    """Pair the matrix with the sample table by ID, and drop what is too incomplete."""
    input:
        store=RAW,
        samples=rules.samples.output.samples,
        labels=branch(
            lambda wildcards: wildcards.cohort in study.training_cohorts,
            rules.samples.output.labels,
        ),
        stamp=stamp("pair"),
    output:
        pairing=f"{COHORT}/pairing.json",
        qc_log=f"{COHORT}/qc/pair.parquet",
    log:
        f"{LOGS}/pair/{{cohort}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1000),
        runtime=scale_resource(10, 2),
    params:
        missing=settings.missing,
    script:
        "../../scripts/pair.py"


rule share:
    """Keep the autosomal features that all cohorts have, and validate the cohorts."""
    input:
        stores=expand_cohorts(RAW),
        pairings=expand_cohorts(rules.pair.output.pairing),
        samples=SAMPLE_TABLES,
        labels=LABEL_TABLES,
        positions=expand_layers(rules.annotation.output.positions),
        links=expand_layers(rules.annotation.output.links),
        exclude=as_literal(study.list_feature_lists("exclude")),
        stamp=stamp("share", as_literal(study.list_feature_lists("exclude"))),
    output:
        features=f"{WORK}/features.json",
        qc_log=f"{WORK}/qc/share.parquet",
    log:
        f"{LOGS}/share.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000),
        runtime=scale_resource(10),
    params:
        exclude=as_literal(study.get_feature_lists("exclude")),
        outcomes=as_literal([settings.cohorts[name].outcome for name in study.cohorts]),
        training_count=len(study.training_cohorts),
    script:
        "../../scripts/share.py"


rule check_flagged:
    """Check that the lists of flagged features have the IDs of any layer."""
    input:
        stores=expand_cohorts(RAW),
        pairings=expand_cohorts(rules.pair.output.pairing),
        links=expand_layers(rules.annotation.output.links),
        flagged=as_literal(study.list_feature_lists("flagged")),
        stamp=stamp("check_flagged", as_literal(study.list_feature_lists("flagged"))),
    output:
        qc_log=f"{WORK}/qc/check_flagged.parquet",
    log:
        f"{LOGS}/check_flagged.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000),
        runtime=scale_resource(10),
    params:
        layers=study.layers,
    script:
        "../../scripts/check_flagged.py"


FEATURE_QC_LOGS = [
    *expand_layers(rules.annotation.output.qc_log),
    *expand(rules.harmonize.output.qc_log, cohort=study.cohorts, layer=study.layers),
    *(rules.check_flagged.output if study.list_feature_lists("flagged") else []),
]


rule audit_columns:
    """Check the columns that only the audit reads, before stage 1 spends hours."""
    input:
        samples=SAMPLE_TABLES,
        stamp=stamp("audit_columns"),
    output:
        f"{WORK}/data.json",
    log:
        f"{LOGS}/audit_columns.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(10),
    params:
        batches=as_literal(settings.batches),
        group=as_literal(settings.group),
        subsets=as_literal(settings.evaluate.subsets),
        simulated=bool(settings.simulate),
    script:
        "../../scripts/audit_columns.py"
