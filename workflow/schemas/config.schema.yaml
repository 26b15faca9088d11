$schema: https://json-schema.org/draft/2020-12/schema
description: A biomm study. Paths are relative to the folder in which the workflow runs.
type: object
additionalProperties: false
required: [name, outcome, cohorts]

$defs:
  identifier: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]*$"}
  file: {type: [string, "null"], minLength: 1}
  names: {type: array, items: {type: string}, uniqueItems: true}
  count: {type: integer, minimum: 1}
  share: {type: number, minimum: 0, maximum: 1}
  values:
    type: [string, number, boolean, array, "null"]
    items: {type: [string, number, boolean]}
  supervised: {enum: [forest, svm, logit, lasso, elastic_net]}
  outcome:
    additionalProperties: false
    properties:
      column: {type: string, default: label, description: "The column of the sample table, or the GEO characteristic, that holds the outcome."}
      case: {$ref: "#/$defs/values", default: null, description: "The value, or list of values, of a case. Letter case and spaces around it are ignored."}
      control: {$ref: "#/$defs/values", default: null, description: "The value(s) of a control. Needed when the column has more than two."}
      exclude: {$ref: "#/$defs/values", default: null, description: "Values that count as no outcome."}
      continuous: {type: boolean, default: false, description: "Predict a number instead of a class."}
  filter:
    type: [object, "null"]
    additionalProperties: false
    properties:
      test: {enum: [correlation, wilcoxon, chi_square], default: correlation, description: "How each feature is tested against the outcome. chi_square is for genotypes."}
      p: {type: number, exclusiveMinimum: 0, maximum: 1, default: 1, description: "Keep features with a p-value up to this."}
      fdr: {type: boolean, default: false, description: "Compare `p` with the Benjamini-Hochberg rate instead."}
      top: {type: [integer, "null"], minimum: 1, default: null, description: "Keep at most this many."}
  annotation:
    type: object
    additionalProperties: false
    properties:
      gene_sets: {$ref: "#/$defs/file", default: "source:org_hs", description: "A GMT file, a table of sets and genes, or org.Hs.eg.db as .sqlite or .tar.gz."}
      names: {$ref: "#/$defs/file", default: "source:go_db", description: "GO.db, for the names of GO terms. Read only with org.Hs.eg.db."}
      branches: {type: array, items: {enum: [BP, MF, CC]}, minItems: 1, uniqueItems: true, default: [BP], description: "The branches of GO to take from org.Hs.eg.db."}
      propagated: {type: boolean, default: false, description: "Whether a term from org.Hs.eg.db also holds the genes of the terms below it."}
      genes: {$ref: "#/$defs/file", default: null, description: "A table with any of entrez, symbol and ensembl, to translate between them, and with chrom, start and end, to place genes. Or a TxDb."}
      positions: {$ref: "#/$defs/file", default: null, description: "For features that are sites: an Illumina manifest, a SOFT platform file, or a table of feature, chrom and pos. Only autosomal sites are used."}
      feature_genes: {$ref: "#/$defs/file", default: null, description: "A table of features and their genes, used instead of the window around each gene."}
      exclude: {type: array, items: {type: string}, default: [], description: "Files that list features to leave out, in their first column."}
      flagged: {type: array, items: {type: string}, default: [], description: "Files that list features to keep but mark in the report, such as cross-reactive or SNP probes."}
      flank: {type: integer, minimum: 0, default: 20000, description: "Bases on either side of a gene whose sites belong to it."}
      min_genes: {$ref: "#/$defs/count", default: 10, description: "The fewest genes with a measured feature that a category may have."}
      max_genes: {$ref: "#/$defs/count", default: 200, description: "The most."}
      min_features: {$ref: "#/$defs/count", default: 1, description: "The fewest features that a category may have."}
      check_build: {type: boolean, default: true, description: "Refuse positions and genes that are on different genome builds."}

properties:
  name: {$ref: "#/$defs/identifier", description: "Results go to `results/<name>/`."}
  seed: {type: integer, default: 1, description: "One seed for the whole study."}
  outcome: {$ref: "#/$defs/outcome", type: object, description: "What to predict."}
  train: {type: [string, "null"], default: null, description: "The training cohort; every other is a test cohort. With one cohort it may be left out, and the study is cross-validated."}
  cohorts:
    description: Each cohort has `matrix` and `samples`, or `geo`.
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/identifier"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        matrix: {$ref: "#/$defs/file", default: null, description: "Features by samples, either way round: CSV or TSV, plain or compressed, Parquet or .rds."}
        samples: {$ref: "#/$defs/file", default: null, description: "The sample table: CSV, TSV, xlsx, a SOFT family file or a series matrix."}
        geo: {type: [string, "null"], pattern: "^GSE[0-9]+$", default: null, description: "A GEO series, whose files are downloaded."}
        supplement: {type: [string, "null"], pattern: "^[^/\\\\]+$", default: null, description: "The series' supplementary file of betas. Without it they are read from the series matrix."}
        platform: {type: [string, "null"], pattern: "^GPL[0-9]+$", default: null, description: "The platform to take from a series that has several."}
        sample_column: {type: [string, "null"], default: null, description: "The column or GEO field that names each sample's column in the matrix. By default `sample`, or else the first."}
        sample_pattern: {type: [string, "null"], format: regex, default: null, description: "A regular expression that cuts the ID out of that column: its first group, or all it matches."}
        columns: {type: object, additionalProperties: {type: string}, default: {}, description: "The study's name for a column, and this cohort's: {sex: gender}."}
        extra_samples: {$ref: "#/$defs/file", default: null, description: "A second table to join by sample ID, such as the output of Horvath's calculator."}
        outcome: {$ref: "#/$defs/outcome", type: [object, "null"], default: null, description: "Keys of `outcome` that differ in this cohort."}
        detection_p: {$ref: "#/$defs/share", default: 0.01, description: "A value whose detection P is above this is missing."}
  layers:
    description: Further data types on the same people, by name. Each adds its own categories to stage 2.
    type: object
    default: {}
    propertyNames: {$ref: "#/$defs/identifier", not: {const: main}}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [matrices]
      properties:
        matrices: {type: object, additionalProperties: {type: string}, description: "The layer's matrix for each cohort."}
        annotation: {$ref: "#/$defs/annotation", default: {}, description: "As `annotation`. It inherits all but positions, feature_genes, exclude and flagged."}
  annotation: {$ref: "#/$defs/annotation", default: {}, description: "How features map to categories. With `gene_sets` alone, features are matched to set members by name."}
  missing:
    description: Other missing values take the feature's mean in the cohort.
    type: object
    additionalProperties: false
    default: {}
    properties:
      per_sample: {$ref: "#/$defs/share", default: 0.2, description: "A sample with a greater share missing is dropped."}
      per_feature: {$ref: "#/$defs/share", default: 0.2, description: "A feature with a greater share missing is dropped."}
  adjust:
    description: Each cohort is residualised by itself.
    type: object
    additionalProperties: false
    default: {}
    properties:
      covariates: {$ref: "#/$defs/names", default: [], description: "Sample columns, and `estimated_smoking` or `estimated_cells`, which are computed from blood methylation."}
      categorical: {$ref: "#/$defs/names", default: [], description: "Covariates whose numbers are codes. Words, batches and the group always are."}
      missing_age: {enum: [auto, clock, mean], default: auto, description: "How a missing `age` is filled. auto takes Horvath's clock if any covariate is estimated, or the study has GEO cohorts and positions."}
      pcs: {type: integer, minimum: 0, default: 0, description: "Principal components to regress out as well."}
      standardize: {type: boolean, default: true, description: "Scale each residual to deviation 1 within its cohort."}
      balance: {type: boolean, default: true, description: "Train with weights that make cases and controls alike in the covariates."}
  batches: {$ref: "#/$defs/names", default: [], description: "Sample columns for the batch check. The chip of a Sentrix ID is always checked."}
  group: {type: [string, "null"], default: null, description: "The column whose samples stay together in cross-validation, such as family or slide."}
  methods: {type: array, items: {enum: [biomm, conventional, stacked]}, minItems: 1, uniqueItems: true, default: [biomm, stacked], description: "The `covariates` baseline is added whenever there are covariates."}
  learners: {type: array, items: {enum: [forest, svm, logit, lasso, elastic_net, pca, sparse_pca]}, minItems: 1, uniqueItems: true, default: [forest], description: "Of stage 1 and the conventional arm. pca and sparse_pca are for stage 1 only."}
  stage1:
    description: One score for each category.
    type: object
    additionalProperties: false
    default: {}
    properties:
      bootstraps: {$ref: "#/$defs/count", default: 100, description: "More are drawn if a sample was never out of bag."}
      trees: {$ref: "#/$defs/count", default: 100, description: "In each bootstrap's forest."}
      categories_per_job: {$ref: "#/$defs/count", default: 1, description: "Raise it for small categories or a busy cluster. It changes no score."}
      resampling: {enum: [bootstrap, cross_validation], default: bootstrap, description: "How training samples are left out to be scored."}
      folds: {type: integer, minimum: 2, default: 10, description: "For cross_validation."}
      repeats: {$ref: "#/$defs/count", default: 1, description: "For cross_validation."}
      filter: {$ref: "#/$defs/filter", default: null, description: "A feature filter, fitted inside each resample."}
  stage2:
    description: A model of the category scores.
    type: object
    additionalProperties: false
    default: {}
    properties:
      learner: {$ref: "#/$defs/supervised", default: forest, description: "The stage-2 learner."}
      trees: {$ref: "#/$defs/count", default: 500, description: "In its forest."}
      repeats: {$ref: "#/$defs/count", default: 20, description: "Fits whose scores are averaged."}
      filter: {$ref: "#/$defs/filter", default: null, description: "As `stage1.filter`, of the categories that correlate positively."}
  conventional:
    description: The arm without pathways. It takes its bootstraps and trees from `stage1`.
    type: object
    additionalProperties: false
    default: {}
    properties:
      sizes: {type: array, items: {$ref: "#/$defs/count"}, minItems: 1, default: [5, 10, 20, 30, 50, 100, 500, 1000, 3000], description: "The numbers of features to choose from."}
      final_trees: {$ref: "#/$defs/count", default: 500, description: "In the forest on the whole training cohort."}
      repeats: {$ref: "#/$defs/count", default: 20, description: "Final fits whose scores are averaged."}
  cross_validation:
    description: For a study with one cohort.
    type: object
    additionalProperties: false
    default: {}
    properties:
      folds: {type: integer, minimum: 2, default: 5, description: "Folds."}
      repeats: {$ref: "#/$defs/count", default: 2, description: "Times that the folds are dealt."}
      refits: {type: integer, minimum: 0, default: 0, description: "Repeat the whole study on this many shuffles of the outcome, for a p-value. Each costs as much as the study."}
  evaluate:
    description: The audit.
    type: object
    additionalProperties: false
    default: {}
    properties:
      permutations: {type: integer, minimum: 0, maximum: 100000, default: 1999, description: "Of the test labels, for the p-value."}
      subsets: {$ref: "#/$defs/names", default: [], description: "Sample columns within whose levels the AUC is also given. `age_known` is made from `age`."}
      published:
        description: Published error rates to show in Table 2, by method and learner.
        type: object
        default: {}
        propertyNames: {enum: [biomm, conventional]}
        additionalProperties: {type: object, propertyNames: {$ref: "#/$defs/supervised"}, additionalProperties: {$ref: "#/$defs/share"}}
  competitive:
    description: The real gene sets against random ones of the same sizes.
    type: object
    additionalProperties: false
    default: {}
    properties:
      groupings: {type: integer, minimum: 0, default: 99, description: "Random groupings of the genes. 0 turns the check off."}
      learner: {enum: [marginal, forest, svm, logit, lasso, elastic_net], default: marginal, description: "marginal takes seconds. Any other repeats all of BioMM for each grouping."}
  feasibility:
    description: The assumptions of the sample-size bounds, and the learning curve.
    type: object
    additionalProperties: false
    default: {}
    properties:
      relevant: {$ref: "#/$defs/count", default: 10, description: "Measured features that the phenotype depends on."}
      hidden: {type: integer, minimum: 0, default: 0, description: "Relevant features that were not measured."}
      subclasses: {$ref: "#/$defs/count", default: 1, description: "Subtypes that the label merges."}
      bayes_error: {type: number, minimum: 0, exclusiveMaximum: 0.5, default: 0.3, description: "The least error that the measured features allow."}
      hidden_bayes_error: {type: number, minimum: 0, exclusiveMaximum: 0.5, default: 0.25, description: "The same with the hidden features too."}
      epsilon: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1, default: 0.05, description: "The margin over that error to be reached."}
      delta: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1, default: 0.01, description: "The chance of failing to reach it."}
      curve: {enum: [marginal, stacked], default: marginal, description: "The method of the learning curve. stacked is fitted 50 times."}
      target: {type: number, exclusiveMinimum: 0.5, exclusiveMaximum: 1, default: 0.8, description: "The AUC (or correlation) for which the curve gives a sample size."}
  mirror: {type: [string, "null"], default: null, description: "A folder or base URL in which each download is first looked up by its file name."}
  resources: {type: string, default: resources, description: "The folder for downloads. Studies may share it."}
  sources:
    description: Replace or add entries of the table of downloads. Any file setting may be `source:<name>`.
    type: object
    default: {}
    propertyNames: {$ref: "#/$defs/identifier"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        urls: {type: array, items: {type: string, pattern: "^https?://"}, default: [], description: "Tried in order. They replace the entry's URLs and its checksum."}
        sha256: {type: [string, "null"], pattern: "^[0-9a-fA-F]{64}$", default: null, description: "The checksum that the file must have."}
        path: {$ref: "#/$defs/file", default: null, description: "A file on disk to use instead."}
  download:
    description: How long to keep trying.
    type: object
    additionalProperties: false
    default: {}
    properties:
      attempts: {$ref: "#/$defs/count", default: 8, description: "Tries in a row that get no further into a file, for each URL."}
      first_wait: {type: number, minimum: 0, default: 2, description: "Seconds before the first retry. The wait doubles, up to two minutes."}
      timeout: {type: number, exclusiveMinimum: 0, default: 60, description: "Seconds of silence after which a connection is given up."}
  simulate:
    description: Write a simulated study into the `mirror` folder first, as the demo does.
    type: [object, "null"]
    additionalProperties: false
    default: null
    properties:
      seed: {type: integer, default: 1, description: "Of the data."}
      series: {type: object, additionalProperties: {type: integer, minimum: 20}, default: {GSE1: 300, GSE2: 300}, description: "Each cohort's accession and size."}
      sites: {type: integer, minimum: 1000, default: 2000, description: "Autosomal CpGs."}
      sets: {type: integer, minimum: 10, default: 24, description: "Gene sets."}
      planted: {type: integer, minimum: 0, maximum: 10, default: 3, description: "Sets in which cases differ."}
      effect: {type: number, default: 0.4, description: "By how many noise deviations they differ at a CpG."}
      confounding: {$ref: "#/$defs/share", default: 1, description: "How much cases differ in smoking, age, sex and cells."}
