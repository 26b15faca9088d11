EXTERNAL_SCORE_TABLES = ("external_scores", "external_coverage", "external_categories")
EXTERNAL_TABLES = (*EXTERNAL_SCORE_TABLES, "added_value")
EXTERNAL_FILES = {name: study.get_external_score_files(name) for name in settings.external_scores}
EXTERNAL_PATHS = [path for files in EXTERNAL_FILES.values() for path in files.values()]
EXTERNAL_QC_LOGS = [f"{WORK}/qc/external_scores.parquet"] if EXTERNAL_FILES else []
OBSOLETE_EXTERNAL_FILES = (
    [] if EXTERNAL_FILES else sum(get_table_outputs(*EXTERNAL_TABLES).values(), [])
)

if EXTERNAL_FILES:

    rule external_scores:
        """Apply the published weight tables to the unadjusted features of every cohort."""
        input:
            **SPLIT_FILES,
            tables=as_literal(EXTERNAL_PATHS),
            stores=expand_cohorts(RAW),
            pairings=expand_cohorts(rules.pair.output.pairing),
            samples=SAMPLE_TABLES,
            covariates=COVARIATE_TABLES,
            features=rules.share.output.features,
            pairs=f"{WORK}/category_features.parquet",
            names=f"{WORK}/category_names.parquet",
            data=rules.audit_columns.output[0],
            stamp=stamp("external_scores", as_literal(EXTERNAL_PATHS)),
        output:
            **get_table_outputs(*EXTERNAL_SCORE_TABLES),
            scores=expand(SCORES, method="external", learner=list(EXTERNAL_FILES)),
            qc_log=EXTERNAL_QC_LOGS[0],
        log:
            f"{LOGS}/external_scores.log",
        priority: 1
        conda:
            ENVIRONMENT
        resources:
            mem_mb=scale_resource(2000, 100),
            runtime=scale_resource(10, 2),
        params:
            sections=as_literal(settings.external_scores),
            files=as_literal(EXTERNAL_FILES),
            outcome=as_literal(settings.cohorts[study.train].outcome),
        script:
            "../../scripts/external_scores.py"

    rule added_value:
        """Test what each external score adds to the covariates and to the primary score."""
        input:
            **SPLIT_FILES,
            samples=SAMPLE_TABLES,
            covariates=COVARIATE_TABLES,
            labels=LABEL_TABLES,
            groups=GROUPS,
            scores=get_score_files(),
            metrics=f"{WORK}/tables/metrics.parquet",
            batches=f"{WORK}/tables/batches.parquet",
            data=rules.audit_columns.output[0],
            stamp=stamp("added_value"),
        output:
            **get_table_outputs("added_value"),
        log:
            f"{LOGS}/added_value.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=scale_resource(2000, 100),
            runtime=scale_resource(10, 2),
        params:
            cohort_names=study.cohorts,
            primary=settings.primary_predictor,
        script:
            "../../scripts/added_value.py"
