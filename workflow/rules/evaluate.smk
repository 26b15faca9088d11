EVALUATION_TABLES = (
    "metrics",
    "predictions",
    "meta_analysis",
    "comparisons",
    "table1",
    "table2",
    "covariates",
    "leaks",
    "batches",
    "subsets",
    *(("categories", "replication", "competitive", "groupings") if settings.has_training else ()),
    *DETAIL_TABLES[settings.outcome_type.name],
)
INTERPRETATION_TABLES = ("drivers", "profiles", "subgroups", "components", "stability")
FEASIBILITY_TABLES = ("feasibility", "learning_curve")


rule evaluate:
    """Evaluate every method on the held-out samples, and audit the result."""
    input:
        **SPLIT_FILES,
        samples=SAMPLE_TABLES,
        covariates=COVARIATE_TABLES,
        labels=LABEL_TABLES,
        groups=GROUPS,
        scores=get_score_files(),
        stores=expand_cohorts(RAW),
        pairings=expand_cohorts(rules.pair.output.pairing),
        features=rules.share.output.features,
        random_sets=rules.random_sets.output[0] if settings.has_training else [],
        categories=CATEGORIES,
        names=rules.categories.output.names,
        data=rules.audit_columns.output[0],
        stamp=stamp("evaluate"),
    output:
        **get_table_outputs(*EVALUATION_TABLES),
    log:
        f"{LOGS}/evaluate.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000, 100),
        runtime=scale_resource(10, 2),
    params:
        cohort_names=study.cohorts,
        primary=settings.primary_predictor,
        predictors=list(settings.predictors),
        seed=settings.seed,
        evaluation=settings.evaluate,
        batches=settings.batches,
    script:
        "../../scripts/evaluate.py"


rule explain:
    """Find the features behind the top categories, and subgroups of patients."""
    input:
        **SPLIT_FILES,
        samples=SAMPLE_TABLES,
        covariates=COVARIATE_TABLES,
        labels=LABEL_TABLES,
        groups=GROUPS,
        scores=get_score_files(),
        categories=CATEGORIES,
        names=rules.categories.output.names,
        pairs=rules.categories.output.pairs,
        feature_table=rules.categories.output.features,
        stores=expand_cohorts(RAW),
        pairings=expand_cohorts(rules.pair.output.pairing),
        positions=rules.annotation.output.positions.format(layer=MAIN_LAYER),
        flagged=as_literal(study.list_feature_lists("flagged")),
        data=rules.audit_columns.output[0],
        stamp=stamp("explain", as_literal(study.list_feature_lists("flagged"))),
    output:
        **get_table_outputs(*INTERPRETATION_TABLES),
        genes=f"{WORK}/tables/genes.parquet",
    log:
        f"{LOGS}/explain.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000, 500),
        runtime=scale_resource(10, 2),
    params:
        cohort_names=study.cohorts,
        primary=settings.primary_predictor,
        predictors=list(settings.predictors),
        seed=settings.seed,
    script:
        "../../scripts/explain.py"


rule associate:
    """Test each feature against the outcome in the training cohort, and replicate the findings."""
    input:
        samples=SAMPLE_TABLES,
        covariates=COVARIATE_TABLES,
        labels=LABEL_TABLES,
        groups=GROUPS,
        plan=PLAN,
        stores=expand_cohorts(RAW),
        pairings=expand_cohorts(rules.pair.output.pairing),
        features=rules.share.output.features,
        feature_table=rules.categories.output.features,
        positions=rules.annotation.output.positions.format(layer=MAIN_LAYER),
        data=rules.audit_columns.output[0],
        stamp=stamp("associate"),
    output:
        **get_table_outputs("inflation"),
        associations=[f"{RESULTS}/associations.tsv.gz", f"{WORK}/tables/associations.parquet"],
    log:
        f"{LOGS}/associate.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000, 100),
        runtime=scale_resource(10, 5),
    params:
        cohort_names=study.cohorts,
        adjustment=settings.adjust,
        batches=as_literal(settings.batches),
    script:
        "../../scripts/associate.py"


rule feasibility:
    """Compare the cohort's size with the PAC bounds and a measured learning curve."""
    input:
        **SPLIT_FILES,
        samples=SAMPLE_TABLES,
        covariates=COVARIATE_TABLES,
        labels=LABEL_TABLES,
        groups=GROUPS,
        categories=CATEGORIES,
        data=rules.audit_columns.output[0],
        stamp=stamp("feasibility"),
    output:
        **get_table_outputs(*FEASIBILITY_TABLES),
    log:
        f"{LOGS}/feasibility.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500, 1100),
        runtime=scale_resource(10, 10),
    params:
        cohort_names=study.cohorts,
        batches=settings.batches,
        feasibility=settings.feasibility,
        seed=settings.seed,
    script:
        "../../scripts/feasibility.py"
