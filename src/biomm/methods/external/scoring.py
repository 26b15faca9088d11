"""Apply a weight table to a cohort's unadjusted values, and measure its coverage."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomm.data.covariates.estimators import invert_age_transform
from biomm.methods.external.terms import UnadjustedCohort, iter_term_blocks
from biomm.methods.external.weight_table import WeightTable
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog

MIN_SAMPLE_COVERAGE = 0.5  # of the absolute weight, in every sample, unless min_coverage is lower


class CohortScores(NamedTuple):
    """One external score in one cohort."""

    scores: np.ndarray  # samples x outputs: the weighted sum, or with Horvath's link the age
    standard_deviations: pd.Series  # of the terms that the cohort has
    has_level: bool  # false if a term without a mean is absent, which shifts all scores
    coverage: dict[str, Any]  # the cohort's row of external_coverage.tsv


def _check_coverage(coverages: pd.Series, absent: pd.Series, min_coverage: float) -> None:
    """`coverages` is by sample, and `absent` has the weights of the terms that none has."""
    heaviest = absent.sort_values(ascending=False).index
    examples = f" {len(absent):,} terms are absent: {format_examples(heaviest, 3)}."
    limits = {
        "the median sample": (coverages.median(), min_coverage),
        f"sample {coverages.idxmin()!r}": (coverages.min(), min(min_coverage, MIN_SAMPLE_COVERAGE)),
    }
    for description, (coverage, limit) in limits.items():
        if round(coverage, 9) < limit:
            raise InputError(
                f"{description} has features for {coverage:.1%} of the absolute weight, and needs "
                f"{limit:.0%} (see `min_coverage`).{examples if len(absent) else ''}"
            )


def apply_weight_table(
    table: WeightTable, source: UnadjustedCohort, min_coverage: float, name: str, qc_log: QcLog
) -> CohortScores:
    """Score `source`. A missing value takes the table's mean, or else the cohort's."""
    samples = source.cohort.samples
    weights = table.absolute_weights
    means = table.means * 0 if table.scale == "standardized" else table.means
    sums = np.tile(table.intercepts, (len(samples), 1))
    observed_weights = np.zeros(len(samples))
    deviations = []
    feature_weights = weights
    for values in iter_term_blocks(table, source):
        terms = values.index
        is_feature = source.cohort.store.get_row_indices(terms) >= 0
        feature_weights = feature_weights.drop(terms[~is_feature])
        observed_weights += (weights[terms] * is_feature).to_numpy() @ values.notna().to_numpy()
        values = values.dropna(how="all")
        terms = values.index
        fill_values = means[terms].fillna(values.mean(axis=1)).to_numpy()[:, None]
        imputed = np.where(values.isna(), fill_values, values)
        sums += imputed.T @ table.coefficients.loc[terms].to_numpy()
        deviations.append(pd.Series(imputed.std(axis=1), terms))
    standard_deviations = pd.concat(deviations)
    absent = weights.index.difference(standard_deviations.index, sort=False)
    sums += means[absent].fillna(0).to_numpy() @ table.coefficients.loc[absent].to_numpy()
    if feature_weights.empty:
        raise InputError(f"none of its terms is a feature of {source.cohort.source}.")
    coverages = pd.Series(observed_weights / feature_weights.sum(), samples)
    absent_features = feature_weights[feature_weights.index.isin(absent)]
    _check_coverage(coverages, absent_features, min_coverage)

    has_mean = means[absent].notna() | (table.scale == "standardized")
    reason = f"absent, and a term of the external score {name}"
    qc_log.add("feature", absent[has_mean], "imputed", f"{reason}: set to the table's mean")
    qc_log.add("feature", absent[~has_mean], "dropped", f"{reason}, whose table has no mean")
    present_count = len(feature_weights) - len(absent_features)
    coverage = {
        "feature_count": len(feature_weights),
        "present_count": present_count,
        "count_coverage": present_count / len(feature_weights),
        "weight_coverage": 1 - absent_features.sum() / feature_weights.sum(),
        "min_sample_weight_coverage": coverages.min(),
        "imputation": "the table's means" if means.notna().any() else "the cohort's means",
        "scale": table.scale,
    }
    scores = invert_age_transform(sums) if table.link == "horvath" else sums
    return CohortScores(scores, standard_deviations, bool(has_mean.all()), coverage)


def build_weight_categories_table(
    table: WeightTable,
    standard_deviations: pd.Series,
    pairs: pd.DataFrame,
    category_names: pd.DataFrame,
    study_feature_count: int,
) -> pd.DataFrame:
    """Rank the categories by the excess of their share of |coefficient| x standard deviation.

    `pairs` has a row for each `category` and `feature`. There is no p-value, because neighboring
    features are selected together and the array's design favors some genes.
    """
    weights = standard_deviations * table.absolute_weights[standard_deviations.index]
    pairs = pairs[["category", "feature"]].drop_duplicates()
    members = pairs[pairs["feature"].isin(weights.index)]
    fractions = (weights / (weights.sum() or 1)).reindex(members["feature"])
    totals = fractions.groupby(members["category"].to_numpy()).agg(["size", "sum"])
    names = category_names.set_index("category").loc[totals.index]
    expected = names["n_features"] / study_feature_count
    rows = pd.DataFrame(
        {
            "name": names["name"],
            "feature_count": totals["size"],
            "weight_fraction": totals["sum"],
            "expected_fraction": expected,
            "enrichment": totals["sum"] / expected,
        }
    ).iloc[np.argsort(expected - totals["sum"], kind="stable")]
    rows.insert(1, "rank", np.arange(len(rows)) + 1)
    return rows.rename_axis("category").reset_index()
