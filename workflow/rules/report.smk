TRAINING_TABLES = (
    *INTERPRETATION_TABLES,
    *FEASIBILITY_TABLES,
    "associations",
    "inflation",
    "genes",
)
TRAINING_QC_LOGS = [
    *expand_test_cohorts(rules.adjust_test.output.qc_log),
    rules.splits.output.qc_log,
]


rule provenance:
    """Record the effective config, the versions, the inputs' checksums and the QC log."""
    input:
        files=as_literal(study.input_files),
        qc_logs=[
            *expand_cohorts(rules.pair.output.qc_log),
            *expand_cohorts(rules.covariates.output.qc_log),
            rules.share.output.qc_log,
            *FEATURE_QC_LOGS,
            rules.groups.output.qc_log,
            *(TRAINING_QC_LOGS if settings.has_training else []),
            *EXTERNAL_QC_LOGS,
        ],
        data=rules.audit_columns.output[0],
        stamp=stamp("provenance"),
    output:
        **get_table_outputs("notes"),
        config=f"{RESULTS}/config.yaml",
        provenance=f"{RESULTS}/provenance.json",
    log:
        f"{LOGS}/provenance.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500),
        runtime=scale_resource(10, 1),
    params:
        config=as_literal(settings.to_dict()),
        checksums=get_input_checksums,
        obsolete_files=[*([] if SAVES_MODEL else [MODEL]), *OBSOLETE_EXTERNAL_FILES],
    script:
        "../../scripts/provenance.py"


rule report:
    """Draw the figures, and write the page."""
    input:
        tables=expand(
            f"{WORK}/tables/{{name}}.parquet",
            name=[
                *EVALUATION_TABLES,
                *(TRAINING_TABLES if settings.has_training else []),
                *(EXTERNAL_TABLES if settings.external_scores else []),
                "notes",
            ],
        ),
        provenance=rules.provenance.output.provenance,
        stamp=stamp("report"),
    output:
        page=report(f"{RESULTS}/report.html", "../report/page.rst", category="Report"),
        figures=report(
            directory(f"{RESULTS}/figures"),
            "../report/figure.rst",
            patterns=["{figure}.png"],
            category="Figures",
        ),
        tripod=report(f"{RESULTS}/tripod.tsv", "../report/tripod.rst", category="Tables"),
        summary=f"{WORK}/summary.txt",
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(2000),
        runtime=scale_resource(10),
    params:
        captions=CAPTIONS,
        outcome_name=settings.outcome_type.name,
        primary=settings.primary_predictor,
    script:
        "../../scripts/report.py"
