# Train on the paper's first cohort, and test on five later ones.
# NOT YET RUN AGAINST GEO: the names of their files and fields are from other projects' code.
# Start with `biomm run small_files --configfile ...`, which tries them before any large download.
name: replication

outcome: {column: status, case: case, control: control}
train: GSE80417
cohorts:
  GSE80417:
    geo: GSE80417
    supplement: normalizedBetas.csv.gz
    sample_column: description
    outcome: {column: disease status, case: 2, control: 1}
  GSE152027:
    geo: GSE152027
    supplement: IOP_processed_signals.csv.gz
    sample_column: title
    sample_pattern: '^\S+'
    columns: {sex: gender, age: ageatbloodcollection}
    outcome: {case: SCZ, control: CON, exclude: FEP}
  GSE147221:
    geo: GSE147221
    supplement: Dublin_blood_processed_signals.csv.gz
    sample_column: title
    sample_pattern: '^[^:]+'
  GSE152026: # EPIC: only the probes that it shares with the 450K array are used
    geo: GSE152026
    supplement: EUGEI_processed_signals.csv.gz
    sample_column: title
    sample_pattern: '^\S+'
    outcome: {column: phenotype}
  GSE116378:
    geo: GSE116378
    supplement: DUTCHSCZ_Matrix_processed_betas.csv.gz
    sample_column: title
    sample_pattern: '^[^:]+'
    columns: {sex: gender}
    outcome: {column: group, case: SCZ, control: CTR}
  GSE41169: # its betas are in the series matrix
    geo: GSE41169
    columns: {sex: gender}
    outcome: {column: "diseasestatus (1=control, 2=scz patient)", case: 2, control: 1}

annotation:
  positions: source:manifest_450k
  genes: source:txdb_hg19
  gene_sets: source:org_hs

adjust:
  covariates: [estimated_smoking, estimated_cells, sex, age]
  pcs: 10
