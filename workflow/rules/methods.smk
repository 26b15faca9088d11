rule compile_kernels:
    """Compile the numba kernels once, before the fan-out."""
    input:
        **SPLIT_FILES,
        stamp=stamp("compile_kernels"),
    output:
        touch(f"{WORK}/compiled"),
    log:
        f"{LOGS}/compile_kernels.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500),
        runtime=scale_resource(10),
    params:
        learners=settings.learners,
    script:
        "../../scripts/compile_kernels.py"


rule stage1:
    """Score one category, or a range of them, with every learner."""
    input:
        **SPLIT_FILES,
        categories=CATEGORIES,
        compiled=rules.compile_kernels.output,
        stamp=stamp("stage1"),
    output:
        f"{WORK}/stage1/{{first}}-{{last}}.npz",
    log:
        f"{LOGS}/stage1/{{first}}-{{last}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 100),
        runtime=scale_resource(10, estimate_stage1_minutes(settings)),
    params:
        learners=settings.learners,
        stage1=STAGE1,
        seed=settings.seed,
    script:
        "../../scripts/stage1.py"


rule gather:
    """Concatenate the jobs' scores, for each learner."""
    input:
        jobs=get_stage1_files,
        stamp=stamp("gather"),
    output:
        expand(f"{WORK}/gathered/{{learner}}.npz", learner=settings.learners),
    log:
        f"{LOGS}/gather.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 2200),
        runtime=scale_resource(10),
    params:
        learners=settings.learners,
        stage1=STAGE1,
        seed=settings.seed,
    script:
        "../../scripts/gather.py"


rule stage2:
    """Fit a learner to the category scores that correlate positively with the outcome."""
    input:
        **SPLIT_FILES,
        stage1=f"{WORK}/gathered/{{learner}}.npz",
        stamp=stamp("stage2"),
    output:
        SCORES.format(method="biomm", learner="{learner}"),
    log:
        f"{LOGS}/stage2/{{learner}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500, 100),
        runtime=scale_resource(10, 5),
    params:
        stage2=settings.stage2,
        seed=settings.seed,
    script:
        "../../scripts/stage2.py"


rule fit_method:
    """Fit and score any method that needs no fan-out."""
    input:
        **SPLIT_FILES,
        categories=CATEGORIES,
        compiled=get_kernel_cache,
        priors=get_feature_priors,
        stamp=stamp("fit_method"),
    output:
        scores=SCORES,
        model=f"{WORK}/models/{{method}}.{{learner}}.npz",
    log:
        f"{LOGS}/{{method}}/{{learner}}.log",
    wildcard_constraints:
        method="|".join(name for name in METHODS if name not in ("biomm", "combined", "external")),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500, 1100),
        runtime=scale_resource(20, 20),
    params:
        method=lambda wildcards: settings.predictors[Predictor(wildcards.method, wildcards.learner)],
        seed=settings.seed,
    script:
        "../../scripts/fit_method.py"


rule combine:
    """Fit the covariates together with the primary method's out-of-fold score."""
    input:
        **SPLIT_FILES,
        categories=CATEGORIES,
        scores=SCORES.format(**settings.primary_predictor._asdict()),
        stamp=stamp("combine"),
    output:
        SCORES.format(method="combined", learner="logit"),
    log:
        f"{LOGS}/combine.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(10),
    params:
        primary=settings.primary_predictor,
    script:
        "../../scripts/combine.py"


rule save_model:
    """Save the stacked model with the training cohort's adjustment, for `biomm predict`."""
    input:
        model=rules.fit_method.output.model.format(method="stacked", learner="ridge"),
        scores=SCORES.format(method="stacked", learner="ridge"),
        plan=PLAN,
        store=get_training_path(RAW),
        pairing=get_training_path(rules.pair.output.pairing),
        features=rules.share.output.features,
        adjustment=rules.adjust_training.output.adjustment,
        covariates=get_training_path(rules.covariates.output.covariates),
        references=rules.references.output[0],
        data=rules.audit_columns.output[0],
        stamp=stamp("save_model"),
    output:
        MODEL,
    log:
        f"{LOGS}/save_model.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1000, 1100),
        runtime=scale_resource(10, 2),
    params:
        adjustment=settings.adjust,
        outcome=settings.cohorts[study.train].outcome,
        layers=study.layers,
    script:
        "../../scripts/save_model.py"


rule random_sets:
    """Run a method on the real gene sets, and on random ones of the same sizes."""
    input:
        **SPLIT_FILES,
        categories=CATEGORIES,
        genes=rules.categories.output.genes,
        stamp=stamp("random_sets"),
    output:
        f"{WORK}/random_sets.npz",
    log:
        f"{LOGS}/random_sets.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_resource(1500, 1100),
        runtime=scale_resource(10, 10),
    params:
        random_count=settings.competitive.groupings,
        method=(
            None
            if settings.competitive.learner == "marginal"
            else BioMM(settings.competitive.learner, STAGE1, settings.stage2)
        ),
        seed=settings.seed,
    script:
        "../../scripts/random_sets.py"
