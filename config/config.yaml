# The demo. Its data are simulated, in GEO's layout, and need no network.
name: demo
simulate: {seed: 1}
mirror: resources/simulated

outcome: {column: disease status, case: 2, control: 1}
report: {outcome: a simulated disease}
train: simulated_train
cohorts:
  simulated_train: {geo: GSE1, supplement: betas.csv.gz, sample_column: description}
  simulated_test: {geo: GSE2, supplement: betas.csv.gz, sample_column: description}

annotation:
  positions: resources/simulated/toy_manifest.csv.gz
  genes: resources/simulated/toy_genes.tsv
  gene_sets: resources/simulated/toy_sets.gmt
sources:
  smoking: {path: resources/simulated/toy_smoking.RData}
  cells: {path: resources/simulated/toy_cells.rda}
  clock: {path: resources/simulated/toy_clock.csv}

adjust:
  covariates: [estimated_smoking, estimated_cells, sex, age]
  pcs: 2

methods: [biomm, conventional, stacked]
learners: [forest, svm, logit, lasso, elastic_net]
stage1: {bootstraps: 20}
conventional: {sizes: [5, 20, 100, 500]}
evaluate: {subsets: [sex, age_known]}
