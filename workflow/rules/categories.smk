checkpoint categories:
    """Map the shared features to the gene sets of a usable size."""
    input:
        features=rules.share.output.features,
        members=expand_layers(rules.annotation.output.members),
        links=expand_layers(rules.annotation.output.links),
        symbols=expand_layers(rules.annotation.output.symbols),
        stamp=stamp("categories"),
    output:
        categories=CATEGORIES,
        category_count=f"{WORK}/category_count.txt",
        names=f"{WORK}/category_names.parquet",
        pairs=f"{WORK}/category_features.parquet",
        genes=f"{WORK}/feature_genes.npz",
        features=f"{WORK}/feature_table.parquet",
        table=f"{RESULTS}/category_features.tsv.gz",
    log:
        f"{LOGS}/categories.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000, 50000),
        runtime=scale_resource(20),
    params:
        annotations={
            layer: study.get_annotation(layer, "min_genes", "max_genes", "min_features")
            for layer in study.layers
        },
    script:
        "../../scripts/categories.py"


rule check:
    """Run all steps before the models, and print a summary of the study."""
    input:
        **SPLIT_FILES,
        samples=SAMPLE_TABLES,
        covariates=COVARIATE_TABLES,
        labels=LABEL_TABLES,
        groups=GROUPS,
        categories=CATEGORIES,
        data=rules.audit_columns.output[0],
        qc_logs=FEATURE_QC_LOGS,
        features=rules.share.output.features,
        coverage=f"{WORK}/tables/external_coverage.parquet" if settings.external_scores else [],
    log:
        f"{LOGS}/check.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000),
        runtime=scale_resource(10),
    params:
        config=as_literal(settings),
        cohort_names=study.cohorts,
    script:
        "../../scripts/check.py"
