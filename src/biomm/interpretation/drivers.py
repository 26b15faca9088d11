"""The genes and the most important features of the top categories, from the training cohort."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.methods.base import FitDiagnostics
from biomm.methods.final import normalize_importances
from biomm.methods.folds import InnerFold
from biomm.methods.marginal import compute_z_scores
from biomm.methods.results import MethodResults

TOP_CATEGORY_COUNT = 25
TOP_FEATURE_COUNT = 10
DRIVER_COLUMNS = [
    "method",
    "learner",
    "category",
    "feature",
    "genes",
    "chrom",
    "pos",
    "z",
    "share",
    "flagged",
]
GENE_COLUMNS = ["category", "symbol"]


def _compute_top_z_scores(training: TrainingSet, rows: np.ndarray) -> np.ndarray:
    """Return the weighted z-score of each of `rows`, for its most associated output."""
    contrasts = np.array([InnerFold.fit(output).contrast for output in training.split_outputs()])
    z_scores, _ = compute_z_scores(training.features.select_features(rows), contrasts)
    return z_scores[np.abs(z_scores).argmax(axis=0), np.arange(len(rows))]


def _list_top_categories(diagnostics: FitDiagnostics) -> np.ndarray:
    """Return the top categories of each output, by their best rank."""
    orders = np.argsort(-diagnostics.ranking_scores, axis=0, kind="stable")
    return pd.unique(orders[:TOP_CATEGORY_COUNT].ravel())


def _iter_top_features(
    results: MethodResults, categories: Categories, features: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """Yield the most important rows of `features` for each predictor and top category."""
    for predictor, result in results.items():
        diagnostics = result.diagnostics
        if not diagnostics.has_categories:
            continue
        member_importances = diagnostics.feature_importances.max(axis=-1)
        for category_index in _list_top_categories(diagnostics):
            importances = member_importances[categories.get_member_slice(category_index)]
            top_indices = np.argsort(-importances, kind="stable")[:TOP_FEATURE_COUNT]
            yield features.iloc[categories.get_rows(category_index)[top_indices]].assign(
                **predictor._asdict(),
                category=str(categories.ids[category_index]),
                share=normalize_importances(importances)[top_indices],
            )


def build_driver_tables(
    results: MethodResults,
    categories: Categories,
    category_features: pd.DataFrame,
    training: TrainingSet,
    features: pd.DataFrame,
    flagged_features: Collection[str],
) -> dict[str, pd.DataFrame]:
    """Return the tables "drivers" and "genes" of the top categories.

    `category_features` has the columns `category`, `feature` and `symbol`. `features` has
    `feature`, `chrom` and `pos`, and is indexed by the rows of `training.features`.
    """
    tables = list(_iter_top_features(results, categories, features[["feature", "chrom", "pos"]]))
    if not tables:
        return {
            "drivers": pd.DataFrame(columns=DRIVER_COLUMNS),
            "genes": category_features[GENE_COLUMNS][:0],
        }
    drivers = pd.concat(tables)
    drivers["z"] = _compute_top_z_scores(training, drivers.index.to_numpy())
    members = category_features[category_features["category"].isin(drivers["category"])]
    driver_members = members[members["feature"].isin(drivers["feature"])]
    genes = driver_members.groupby(["category", "feature"])["symbol"].agg(
        lambda symbols: ", ".join(sorted(set(symbols)))
    )
    drivers = drivers.join(genes.rename("genes"), on=["category", "feature"])
    names_without_layer = drivers["feature"].str.rpartition("::")[2]
    drivers["flagged"] = names_without_layer.isin(flagged_features)
    return {
        "drivers": drivers[DRIVER_COLUMNS],
        "genes": members[GENE_COLUMNS].drop_duplicates().sort_values("symbol"),
    }
