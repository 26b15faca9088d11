# Every file that biomm downloads. URLs are tried in order. A study's config may replace any
# entry under `sources`.

files:
  manifest_450k:
    urls:
      - https://ftp.ncbi.nlm.nih.gov/geo/platforms/GPL13nnn/GPL13534/suppl/GPL13534_HumanMethylation450_15017482_v.1.1.csv.gz
      - https://www.ncbi.nlm.nih.gov/geo/download/?acc=GPL13534&format=file&file=GPL13534_HumanMethylation450_15017482_v.1.1.csv.gz
  manifest_epic:
    urls:
      - https://ftp.ncbi.nlm.nih.gov/geo/platforms/GPL21nnn/GPL21145/suppl/GPL21145_MethylationEPIC_15073387_v-1-0.csv.gz
      - https://www.ncbi.nlm.nih.gov/geo/download/?acc=GPL21145&format=file&file=GPL21145_MethylationEPIC_15073387_v-1-0.csv.gz
  manifest_epic_v2:  # hg38
    urls:
      - https://raw.githubusercontent.com/zhou-lab/InfiniumAnnotationData/6d176d6e7e56465403d4478a09fe11b983eeb721/Anno/EPICv2/EPICv2.hg38.manifest.tsv.gz
  manifest_epic_v2_hg19:
    urls:
      - https://raw.githubusercontent.com/zhou-lab/InfiniumAnnotationData/6d176d6e7e56465403d4478a09fe11b983eeb721/Anno/EPICv2/EPICv2.hg19.manifest.tsv.gz
  manifest_msa:  # hg38
    urls:
      - https://raw.githubusercontent.com/zhou-lab/InfiniumAnnotationData/6d176d6e7e56465403d4478a09fe11b983eeb721/Anno/MSA/MSA.hg38.manifest.tsv.gz
  # Old Bioconductor releases all redirect to mghp.osn.xsede.org. The S3 bucket is its standby, and
  # serves only plain HTTP, so an entry that lists it must have a checksum.
  txdb_hg19:
    urls:
      - https://bioconductor.org/packages/3.14/data/annotation/src/contrib/TxDb.Hsapiens.UCSC.hg19.knownGene_3.2.2.tar.gz
      - https://bioconductor.org/packages/3.18/data/annotation/src/contrib/TxDb.Hsapiens.UCSC.hg19.knownGene_3.2.2.tar.gz
      - http://archive.bioconductor.org.s3-website-us-east-1.amazonaws.com/packages/3.14/data/annotation/src/contrib/TxDb.Hsapiens.UCSC.hg19.knownGene_3.2.2.tar.gz
      - https://bioarchive.galaxyproject.org/TxDb.Hsapiens.UCSC.hg19.knownGene_3.2.2.tar.gz
    sha256: 063de2b1174782a0b2b8ab7f04a0bdf3c43252cb67c685a9f8ef2b8e318352e9
  txdb_hg38:
    urls:
      - https://bioconductor.org/packages/3.16/data/annotation/src/contrib/TxDb.Hsapiens.UCSC.hg38.knownGene_3.16.0.tar.gz
      - http://archive.bioconductor.org.s3-website-us-east-1.amazonaws.com/packages/3.16/data/annotation/src/contrib/TxDb.Hsapiens.UCSC.hg38.knownGene_3.16.0.tar.gz
    sha256: 67848860a3940adc8df2da13c0b19301656dfdb33ba238312ed0f9159dbdf0ce
  org_hs:
    urls:
      - https://bioconductor.org/packages/3.5/data/annotation/src/contrib/org.Hs.eg.db_3.4.1.tar.gz
      - https://mghp.osn.xsede.org/bir190004-bucket01/archive.bioconductor.org/packages/3.5/data/annotation/src/contrib/org.Hs.eg.db_3.4.1.tar.gz
      - http://archive.bioconductor.org.s3-website-us-east-1.amazonaws.com/packages/3.5/data/annotation/src/contrib/org.Hs.eg.db_3.4.1.tar.gz
      - https://bioarchive.galaxyproject.org/org.Hs.eg.db_3.4.1.tar.gz
    sha256: 0f87b3f1925a1d7007e5ad9200bdf511788bd1d7cb76f1121feeb109889c2b00
  go_db:
    urls:
      - https://bioconductor.org/packages/3.5/data/annotation/src/contrib/GO.db_3.4.1.tar.gz
      - https://mghp.osn.xsede.org/bir190004-bucket01/archive.bioconductor.org/packages/3.5/data/annotation/src/contrib/GO.db_3.4.1.tar.gz
      - http://archive.bioconductor.org.s3-website-us-east-1.amazonaws.com/packages/3.5/data/annotation/src/contrib/GO.db_3.4.1.tar.gz
      - https://bioarchive.galaxyproject.org/GO.db_3.4.1.tar.gz
    sha256: 2fc2048e9d26edb98e35e4adc4d18c6df54f44836b5cc4a482d36ed99e058cc1
  covariates_ucl:
    urls:
      - https://raw.githubusercontent.com/waterlandlab/CoRSIV-Methylation-based-SZ-Risk-Score/e6c49a6eef6cd1c7c4bfa374ba82194e38f1f569/AdditionalCovariatesUCL.csv
    sha256: 8b1a12f6a5c0716a565e114ff8aaf5fc6743c4dbda1e48368e17969f94eed5ec
  covariates_aberdeen:
    urls:
      - https://raw.githubusercontent.com/waterlandlab/CoRSIV-Methylation-based-SZ-Risk-Score/e6c49a6eef6cd1c7c4bfa374ba82194e38f1f569/AdditionalCovariatesAberdeen.csv
    sha256: 5969eee8b6a991498b0146c9d016a1df66a31eec05329ac9d78c890c3efb0e28
  smoking:
    urls:
      - https://raw.githubusercontent.com/sailalithabollepalli/EpiSmokEr/54291eadbc6ee3c514f54bf82621bf82efa096f5/data/Illig_data.RData
    sha256: 8eb1f00dc7318515f1c2e319c477348316ce0e95d1321be03a9529cff7b49deb
  cells:
    urls:
      - https://raw.githubusercontent.com/ejh243/CETYGO/78a050cf8baf1347ad263e27d4d87d7598b8f6f4/data/modelBloodCoef.rda
    sha256: ac21a4b15e5f056bdf744a913097f4e0add125cdd9998a0004cbf236d6ebd18c
  clock:
    urls:
      - https://raw.githubusercontent.com/HigginsChenLab/methylCIPHER/19b12296b0d7eb7055a97d068064df635f44ce3e/data-raw/13059_2013_3156_MOESM23_ESM.csv
    sha256: 56d44cbdac7f414e763231babd4da3e6a7f2f6d11e524f9e1d8c5c200df367af

# The two files of any GEO series, named <accession>_samples and <accession>_betas.
# GEO publishes no checksums.
series:
  samples:
    - https://ftp.ncbi.nlm.nih.gov/geo/series/{prefix}/{accession}/matrix/{accession}{platform}_series_matrix.txt.gz
    - https://ftp.ncbi.nlm.nih.gov/geo/series/{prefix}/{accession}/matrix/{accession}_series_matrix.txt.gz
  records:  # SOFT sample records, which replace the series matrix. The family file can be large.
    - https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi?targ=gsm&acc={accession}&form=text&view=brief
    - https://ftp.ncbi.nlm.nih.gov/geo/series/{prefix}/{accession}/soft/{accession}_family.soft.gz
  betas:
    - https://ftp.ncbi.nlm.nih.gov/geo/series/{prefix}/{accession}/suppl/{file}
    - https://www.ncbi.nlm.nih.gov/geo/download/?acc={accession}&format=file&file={file}
