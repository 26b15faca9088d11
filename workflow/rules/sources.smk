localrules:
    download,
    check_sources,


rule check_sources:
    """Request the first bytes of every source."""
    log:
        f"{LOGS}/check_sources.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(30),
    params:
        sources=as_literal(study.used_sources),
        mirror=as_literal(settings.mirror),
        timeout=settings.download.timeout,
    script:
        "../../scripts/check_sources.py"


if settings.simulate:

    rule simulate:
        """Write the demo's study in GEO's layout."""
        input:
            stamp=stamp("simulate"),
        output:
            study.simulated_files,
        log:
            f"{LOGS}/simulate.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=scale_resource(1000),
            runtime=scale_resource(10),
        params:
            simulation=settings.simulate,
        script:
            "../../scripts/simulate.py"


rule download:
    """Fetch one source into the shared resources, and link to it."""
    input:
        get_download_prerequisites,
        stamp=stamp("download", lambda wildcards: study.get_mirror_files(wildcards.source)),
    output:
        f"{WORK}/sources/{{source}}/{{file}}",
    log:
        f"{LOGS}/download/{{source}}/{{file}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(720),
    params:
        source=lambda wildcards: study.sources[wildcards.source],
        mirror=as_literal(settings.mirror),
        cache_directory=as_literal(settings.resources),
        retry_policy=settings.download,
    script:
        "../../scripts/download.py"


rule references:
    """Read the coefficients of the smoking, cell and age estimators."""
    input:
        unpack(as_literal(study.get_reference_files())),
        stamp=stamp("references", as_literal(study.get_reference_files().values())),
    output:
        f"{WORK}/references.json",
    log:
        f"{LOGS}/references.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(10),
    params:
        kinds=list(study.get_reference_files()),
    script:
        "../../scripts/references.py"


rule annotation:
    """Read positions, genes and gene sets, and map each site to the genes around it."""
    input:
        unpack(lambda wildcards: study.get_annotation_files(wildcards.layer)),
        stamp=stamp(
            "annotation", lambda wildcards: study.get_annotation_files(wildcards.layer).values()
        ),
    output:
        positions=f"{LAYER}/positions.parquet",
        members=f"{LAYER}/members.parquet",
        links=f"{LAYER}/links.parquet",
        symbols=f"{LAYER}/symbols.parquet",
        qc_log=f"{LAYER}/qc.parquet",
    log:
        f"{LOGS}/annotation/{{layer}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000, 4000),
        runtime=scale_resource(20),
    params:
        annotation=lambda wildcards: study.get_annotation(
            wildcards.layer,
            "branches",
            "propagated",
            "drop_multi_locus_genes",
            "flank",
            "check_build",
        ),
    script:
        "../../scripts/annotation.py"


rule small_files:
    """Fetch and validate all inputs but the matrices."""
    input:
        SAMPLE_TABLES,
        expand_layers(f"{LAYER}/links.parquet"),
        rules.references.output,
