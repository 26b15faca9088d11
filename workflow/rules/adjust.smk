rule covariates:
    """Read the measured covariates, estimate smoking, cells and missing ages, and check sex."""
    input:
        store=RAW,
        pairing=rules.pair.output.pairing,
        samples=rules.samples.output.samples,
        references=rules.references.output[0],
        positions=rules.annotation.output.positions.format(layer=MAIN_LAYER),
        stamp=stamp("covariates"),
    output:
        covariates=f"{COHORT}/covariates.parquet",
        qc_log=f"{COHORT}/qc/covariates.parquet",
    log:
        f"{LOGS}/covariates/{{cohort}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500),
        runtime=scale_resource(10),
    params:
        covariates=as_literal(settings.adjust.covariates),
        categorical=as_literal(study.categorical_covariates),
    script:
        "../../scripts/covariates.py"


rule groups:
    """Join the `group` column with near-duplicate samples, and reject those across cohorts."""
    input:
        stores=expand_cohorts(RAW),
        pairings=expand_cohorts(rules.pair.output.pairing),
        samples=SAMPLE_TABLES,
        features=rules.share.output.features,
        stamp=stamp("groups"),
    output:
        groups=GROUPS,
        qc_log=f"{WORK}/qc/groups.parquet",
    log:
        f"{LOGS}/groups.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500, 100),
        runtime=scale_resource(10, 2),
    params:
        group=as_literal(settings.group),
    script:
        "../../scripts/groups.py"


TRAINING_FILES = get_cohort_files(study.training_cohorts)


rule adjust_training:
    """Regress the covariates and principal components out of each training cohort's features."""
    input:
        **TRAINING_FILES,
        groups=GROUPS,
        stamp=stamp("adjust_training"),
    output:
        stores=[directory(path) for path in ADJUSTED_STORES[: len(study.training_cohorts)]],
        adjustment=f"{WORK}/adjustment.npz",
    log:
        f"{LOGS}/adjust_training.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1100),
        runtime=scale_resource(10, 5),
    params:
        adjustment=settings.adjust,
    script:
        "../../scripts/adjust_training.py"


rule adjust_test:
    """Adjust a test cohort by itself, and restore its level."""
    input:
        store=RAW,
        pairing=rules.pair.output.pairing,
        features=rules.share.output.features,
        covariates=rules.covariates.output.covariates,
        training_covariates=TRAINING_FILES["covariates"],
        adjustment=rules.adjust_training.output.adjustment,
        stamp=stamp("adjust_test"),
    output:
        store=directory(f"{COHORT}/adjusted"),
        covariates=f"{COHORT}/aligned_covariates.npz",
        qc_log=f"{COHORT}/qc/adjust.parquet",
    log:
        f"{LOGS}/adjust_test/{{cohort}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1100),
        runtime=scale_resource(10, 5),
    params:
        adjustment=settings.adjust,
    script:
        "../../scripts/adjust_test.py"


ruleorder: adjust_training > adjust_test


rule adjust_held_out:
    """Adjust a training cohort as a test cohort of the others. Its own labels are not read."""
    input:
        unpack(get_other_cohort_files),
        store=RAW,
        pairing=rules.pair.output.pairing,
        held_out_covariates=rules.covariates.output.covariates,
        groups=GROUPS,
        stamp=stamp("adjust_held_out"),
    output:
        store=directory(f"{COHORT}/held_out"),
        covariates=f"{COHORT}/held_out_covariates.npz",
        qc_log=f"{COHORT}/qc/held_out.parquet",
    log:
        f"{LOGS}/adjust_held_out/{{cohort}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1100),
        runtime=scale_resource(10, 5),
    params:
        cohort_names=study.training_cohorts,
        adjustment=settings.adjust,
    script:
        "../../scripts/adjust_held_out.py"


rule splits:
    """Weight the training samples. Without a test cohort, assign folds and adjust inside each."""
    input:
        **TRAINING_FILES,
        adjustment=rules.adjust_training.output.adjustment,
        groups=GROUPS,
        test_covariates=expand_test_cohorts(rules.adjust_test.output.covariates),
        held_out_covariates=expand_held_out_cohorts(rules.adjust_held_out.output.covariates),
        held_out_qc_logs=expand_held_out_cohorts(rules.adjust_held_out.output.qc_log),
        stamp=stamp("splits"),
    output:
        plan=PLAN,
        qc_log=f"{WORK}/qc/splits.parquet",
    log:
        f"{LOGS}/splits.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1100),
        runtime=scale_resource(10, 20),
    params:
        adjustment=settings.adjust,
        cross_validation=settings.cross_validation,
        seed=settings.seed,
    script:
        "../../scripts/splits.py"


# The inputs of `read_splits`.
SPLIT_FILES = {
    "plan": PLAN,
    "adjusted": ADJUSTED_STORES,
    "raw": TRAINING_FILES["stores"],
    "held_out": expand_held_out_cohorts(rules.adjust_held_out.output.store),
}
if not settings.has_training:
    SPLIT_FILES = {}
