# Chen and Schwarz (2017): schizophrenia from blood methylation. Downloads about 5.5 GB.
name: paper

outcome: {column: disease_status, case: 2, control: 1}
report: {outcome: schizophrenia}
train: GSE80417
cohorts:
  GSE80417:
    geo: GSE80417
    supplement: normalizedBetas.csv.gz
    sample_column: description
    extra_samples: source:covariates_ucl
  GSE84727:
    geo: GSE84727
    supplement: normalisedBetas.csv.gz
    sample_column: sentrixids
    extra_samples: source:covariates_aberdeen

annotation:
  positions: source:manifest_450k
  genes: source:txdb_hg19
  gene_sets: source:org_hs
  drop_multi_locus_genes: true  # as R's GenomicFeatures does

adjust:
  covariates:
    - estimated_smoking
    - sex
    - age
    # The paper's seven cell types, as Gunasekara et al. (2021) got them from Horvath's calculator.
    - CD8.naive
    - CD8pCD28nCD45RAn
    - PlasmaBlast
    - CD4T
    - NK
    - Mono
    - Gran
  pcs: 10
  # Off, as in the paper. The audit still runs.
  standardize: false
  keep_level: false
  balance: false

methods: [biomm, conventional, stacked]
primary_method: biomm
learners: [forest, svm, logit, lasso, elastic_net]
stage1: {bootstraps: 100, trees: 100}

evaluate:
  subsets: [cloz, age_known]
  published:
    conventional: {forest: 0.511, svm: 0.519, logit: 0.514, lasso: 0.515, elastic_net: 0.514}
    biomm: {forest: 0.391, svm: 0.432, logit: 0.482, lasso: 0.509, elastic_net: 0.502}
