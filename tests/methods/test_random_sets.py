import numpy as np

from biomm.data.categories import Categories
from biomm.methods.random_sets import draw_random_grouping


def test_draw_random_grouping_keeps_sizes_and_draws_whole_genes():
    gene_codes = np.append(np.arange(3000) // 5, [-1] * 500)
    categories = Categories.from_mapping({"a": range(50), "b": range(40, 340)})
    grouping = draw_random_grouping(categories, gene_codes, np.random.default_rng(0))
    assert grouping.sizes.tolist() == [50, 300]
    genes, counts = np.unique(gene_codes[grouping.get_rows(1)], return_counts=True)
    assert genes.min() >= 0
    assert np.count_nonzero(counts < 5) <= 2  # the first and the last gene may be partial
