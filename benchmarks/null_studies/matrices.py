"""Subsets of the real matrices, with their Gene Ontology categories."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import DATA
from biomm.data import MAIN_LAYER
from biomm.data.annotation import Annotation, AnnotationFiles, read_annotation
from biomm.data.config import AnnotationConfig
from biomm.data.mapping import CategoryMapping, build_category_mapping
from biomm.utils.rng import create_rng

ANNOTATION_CONFIG = AnnotationConfig()
# Each matrix's cohort directories, and whether its features are 450K sites.
SOURCES = {
    "breast": (("breast/scanb", "breast/tcga"), False),
    "brain": (("brain/plate244", "brain/plates289_315"), True),
    "brain_plates": (("brain/plate244", "brain/plates289_315", "brain/confounded_plates"), True),
    "arthritis": (("arthritis",), True),
}


class RealMatrix(NamedTuple):
    values: np.ndarray  # features x samples
    features: list[str]
    samples: pd.DataFrame  # with `cohort_index`
    mapping: CategoryMapping


@cache
def _read_reference(has_sites: bool) -> Annotation:
    files = AnnotationFiles(
        DATA / "reference/go_bp_2022.gmt.gz",
        genes=DATA / "reference/genes_hg19_knowngene.tsv.gz",
        positions=DATA / "reference/probes_450k_hg19.tsv.gz" if has_sites else None,
    )
    return read_annotation(files, ANNOTATION_CONFIG)[0]


def _map_categories(features: list[str], has_sites: bool) -> CategoryMapping:
    return build_category_mapping(
        {MAIN_LAYER: _read_reference(has_sites)},
        {MAIN_LAYER: features},
        {MAIN_LAYER: ANNOTATION_CONFIG},
    )


@cache
def read_matrix(name: str, feature_count: int) -> RealMatrix:
    """Keep `feature_count` features of random whole genes, whose sites are correlated."""
    directories, has_sites = SOURCES[name]
    tables = [
        pd.read_table(DATA / directory / "samples.tsv", index_col=0).assign(cohort_index=index)
        for index, directory in enumerate(directories)
    ]
    samples = pd.concat(tables)
    matrices = [pd.read_table(DATA / path / "matrix.tsv.gz", index_col=0) for path in directories]
    matrix = pd.concat(matrices, axis=1, join="inner")[samples.index].dropna()
    gene_codes = _map_categories(list(matrix.index), has_sites).gene_codes
    units = np.where(gene_codes < 0, len(matrix) + np.arange(len(matrix)), gene_codes)
    ranks = create_rng(0, "features").permutation(2 * len(matrix))[units]
    matrix = matrix.iloc[np.sort(np.argsort(ranks, kind="stable")[:feature_count])]
    features = list(matrix.index)
    mapping = _map_categories(features, has_sites)
    return RealMatrix(matrix.to_numpy(np.float32), features, samples, mapping)
