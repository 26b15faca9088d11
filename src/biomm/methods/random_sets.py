"""The competitive null: a method repeated on random gene sets of the real sets' sizes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.learners import SUPERVISED_LEARNERS
from biomm.methods.base import Method
from biomm.methods.category_evidence import CategoryEvidence, compute_category_evidence
from biomm.methods.enrichment import compute_enrichment_z
from biomm.methods.folds import InnerFold
from biomm.methods.marginal import (
    compute_linear_scores,
    compute_marginal_weights,
    compute_z_scores,
    sum_by_category,
)
from biomm.methods.results import average_held_out
from biomm.preprocessing.split_data import SplitData
from biomm.utils.config import ConfigSection, setting
from biomm.utils.rng import create_rng

if TYPE_CHECKING:
    CompetitiveLearnerName = str
else:
    CompetitiveLearnerName = Literal["marginal", *SUPERVISED_LEARNERS]


@dataclass(frozen=True)
class CompetitiveConfig(ConfigSection):
    groupings: int = setting("Random groupings of the genes. 0 turns the test off.", 99, ge=0)
    learner: CompetitiveLearnerName = setting(
        "marginal takes seconds. Any other repeats all of BioMM for each grouping.", "marginal"
    )


class GroupingScores(NamedTuple):
    """The first grouping is the real one, and the first permutation is the observed outcome."""

    # (statistic_count, grouping_count, category_count, output_count): the enrichment of the ridge
    # coefficients, followed by the method's own ranking score if there is a method.
    ranking_scores: np.ndarray
    predictions: np.ndarray  # (grouping_count, sample_count, output_count)
    permutation_scores: np.ndarray  # (permutation_count, category_count, output_count)
    top_gene_shares: np.ndarray  # (category_count, output_count)


def draw_random_grouping(
    categories: Categories, gene_codes: np.ndarray, rng: np.random.Generator
) -> Categories:
    """Replace each category by as many features of random genes.

    `gene_codes` has each feature's gene, or -1. Whole genes are drawn, because the sites of one
    gene are correlated.
    """
    candidates = np.flatnonzero(gene_codes >= 0).astype(np.int32)
    gene_ranks = rng.permutation(gene_codes.max() + 1)
    candidates = candidates[np.argsort(gene_ranks[gene_codes[candidates]], kind="stable")]
    starts = rng.integers(len(candidates), size=len(categories.ids))
    circular = np.concatenate([candidates, candidates])
    members = [
        circular[start : start + size] for start, size in zip(starts, categories.sizes, strict=True)
    ]
    return categories._replace(members=np.concatenate(members))


def _iter_groupings(
    categories: Categories, gene_codes: np.ndarray, random_count: int, seed: int
) -> Iterator[Categories]:
    yield categories
    for index in range(random_count):
        yield draw_random_grouping(categories, gene_codes, create_rng(seed, "grouping", index))


def _compute_enrichment(
    evidence: Sequence[CategoryEvidence], groupings: Iterable[Categories]
) -> np.ndarray:
    """Return z-scores of groupings x categories x outputs."""
    enrichment = [
        [
            compute_enrichment_z(
                sum_by_category(output.squares, grouping), grouping.sizes, 2 * grouping.sizes
            )
            for output in evidence
        ]
        for grouping in groupings
    ]
    return np.array(enrichment).swapaxes(1, 2)


def _predict_marginally(data: SplitData, groupings: Iterable[Categories]) -> np.ndarray:
    contrasts = np.array([InnerFold.fit(part).contrast for part in data.training.split_outputs()])
    z_scores, inverse_scales = compute_z_scores(data.training.features, contrasts)
    weights = np.array(
        [compute_marginal_weights(row, grouping) for grouping in groupings for row in z_scores]
    )
    weights *= inverse_scales
    training_count = data.training.sample_count
    scores = compute_linear_scores(data.features, weights, training_count)[:, training_count:]
    shape = (len(weights) // len(z_scores), len(z_scores), scores.shape[1])
    return scores.reshape(shape).swapaxes(1, 2)


def _run_method(
    data: SplitData, groupings: Iterable[Categories], method: Method, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each grouping's ranking scores and predictions."""
    ranking_scores = []
    predictions = []
    for grouping in groupings:
        model = method.fit(data.training, grouping, data.get_seed_key(seed))
        ranking_scores.append(model.diagnostics.ranking_scores)
        predictions.append(model.predict(data.test))
    return np.array(ranking_scores), np.array(predictions)


def score_groupings(
    splits: Sequence[SplitData],
    categories: Categories,
    gene_codes: np.ndarray,
    random_count: int,
    method: Method | None,
    seed: int,
) -> GroupingScores:
    """Run `method`, or the marginal proxy if it is None, on the real and the random groupings.

    The categories' scores are those of the first split; predictions are as in MethodResult.
    """
    splits = [data for data in splits if data.split.permutation_index is None]
    iter_groupings = partial(_iter_groupings, categories, gene_codes, random_count, seed)
    evidence = compute_category_evidence(splits[0].training, categories, seed)
    ranking_scores = [_compute_enrichment(evidence, iter_groupings())]
    if method is None:
        predictions = [_predict_marginally(data, iter_groupings()) for data in splits]
    else:
        runs = [_run_method(data, iter_groupings(), method, seed) for data in splits]
        ranking_scores.append(runs[0][0])
        predictions = [run[1] for run in runs]
    shares = [output.compute_top_gene_shares(categories, gene_codes) for output in evidence]
    return GroupingScores(
        np.array(ranking_scores),
        average_held_out([data.split for data in splits], predictions),
        np.stack([output.enrichment for output in evidence], axis=-1),
        np.column_stack(shares),
    )
