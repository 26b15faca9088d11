"""The second paper's easy and hard problems: measured learning curves against their bounds."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import DATA, show
from biomm.feasibility.problem import EXAMPLES, LearningProblem
from biomm.report.figures.bounds import save_bound_curves
from biomm.report.figures.plotting import (
    BLUE,
    GRAY,
    ORANGE,
    RC_PARAMS,
    Plot,
    create_panels,
    save_plot,
    set_decimal_log_ticks,
)
from biomm.stats.correlation import compute_correlations

FIGURE_DIRECTORY = Path(__file__).parents[1] / "docs/figures"
COLUMNS = ["model", "n", "error"]
ANCESTRY_PROBLEM = LearningProblem(14_027, relevant=3, kind="tree", classes=3)
HARD_PROBLEM = LearningProblem(2000, relevant=3, subclasses=4, hidden=8)
HIDDEN_PER_SUBCLASS = HARD_PROBLEM.hidden // HARD_PROBLEM.subclasses
MEASURED_FREQUENCY = 0.7
HIDDEN_FREQUENCY = 0.68
SELECTED_FEATURE_COUNT = 12


def predict_with_disjoint_trees(
    values: np.ndarray, labels: np.ndarray, test_values: np.ndarray, tree_count: int
) -> np.ndarray:
    """Return the vote of trees with three splits each, on disjoint sets of features."""
    unused_indices = np.arange(values.shape[1])
    votes = 0
    for _ in range(tree_count):
        tree = DecisionTreeClassifier(max_leaf_nodes=4, random_state=0)
        tree.fit(values[:, unused_indices], labels)
        votes = votes + tree.predict_proba(test_values[:, unused_indices])
        unused_indices = np.delete(unused_indices, tree.tree_.feature[tree.tree_.feature >= 0])
    return tree.classes_[np.argmax(votes, axis=1)]


def read_ancestry_cohort(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    genotypes = pd.read_table(DATA / f"ancestry/{name}/matrix.tsv.gz", index_col=0).T
    samples = pd.read_table(DATA / f"ancestry/{name}/samples.tsv", index_col=0)
    return genotypes, samples["continent"][genotypes.index].to_numpy(str)


def measure_ancestry_errors(rng: np.random.Generator, repeat_count: int = 20) -> pd.DataFrame:
    genotypes, labels = read_ancestry_cohort("hapmap3")
    test_genotypes, test_labels = read_ancestry_cohort("kg_phase1")
    values = genotypes.to_numpy(np.float32)
    test_values = test_genotypes[genotypes.columns].to_numpy(np.float32)
    class_indices = [np.flatnonzero(labels == name) for name in np.unique(labels)]
    rows = []
    for sample_count in (15, 30, 60, 135, 270):
        class_size = sample_count // len(class_indices)
        for _ in range(repeat_count):
            train_indices = np.concatenate(
                [rng.choice(indices, class_size, replace=False) for indices in class_indices]
            )
            fill_values = np.round(np.nan_to_num(np.nanmean(values[train_indices], axis=0)))
            imputed_training, imputed_test = (
                np.where(np.isnan(matrix), fill_values, matrix)
                for matrix in (values[train_indices], test_values)
            )
            for model, tree_count in {"One tree": 1, "Three disjoint trees": 3}.items():
                predictions = predict_with_disjoint_trees(
                    imputed_training, labels[train_indices], imputed_test, tree_count
                )
                rows.append([model, sample_count, np.mean(predictions != test_labels)])
    return pd.DataFrame(rows, columns=COLUMNS)


def evaluate_measured_terms(values: np.ndarray) -> np.ndarray:
    """Return, for each sample and subclass, whether all its measured features are present."""
    relevant = values[:, : HARD_PROBLEM.subclasses * HARD_PROBLEM.relevant]
    return relevant.reshape(len(values), HARD_PROBLEM.subclasses, -1).all(axis=2)


def simulate_hard_cohort(
    sample_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate samples that are cases if they have all features of some subclass."""
    values = rng.random((sample_count, HARD_PROBLEM.features), np.float32) < MEASURED_FREQUENCY
    hidden_shape = (sample_count, HARD_PROBLEM.subclasses, HIDDEN_PER_SUBCLASS)
    hidden_terms = (rng.random(hidden_shape) < HIDDEN_FREQUENCY).all(axis=2)
    is_case = (evaluate_measured_terms(values) & hidden_terms).any(axis=1)
    return values.astype(np.float32), is_case.astype(float)


def measure_hard_errors(
    rng: np.random.Generator, repeat_count: int = 5
) -> tuple[pd.DataFrame, float]:
    """Return the test errors, and the Bayes error given the measured features."""
    test_values, test_labels = simulate_hard_cohort(10_000, rng)
    term_counts = evaluate_measured_terms(test_values).sum(axis=1)
    probabilities = 1 - (1 - HIDDEN_FREQUENCY**HIDDEN_PER_SUBCLASS) ** term_counts
    bayes_error = float(np.minimum(probabilities, 1 - probabilities).mean())
    rows = []
    for sample_count in (100, 270, 700, 2000, 6000, 20_000):
        for _ in range(repeat_count):
            values, labels = simulate_hard_cohort(sample_count, rng)
            correlations = compute_correlations(values.T, labels, np.ones((1, sample_count)))[0]
            selected = np.argsort(-np.abs(correlations))[:SELECTED_FEATURE_COUNT]
            logit = LogisticRegression().fit(values[:, selected], labels)
            predictions = {
                "One tree": predict_with_disjoint_trees(
                    values[:, selected], labels, test_values[:, selected], tree_count=1
                ),
                f"Logit on the {len(selected)} best features": logit.predict(
                    test_values[:, selected]
                ),
            }
            rows += [
                [model, sample_count, np.mean(predicted != test_labels)]
                for model, predicted in predictions.items()
            ]
    return pd.DataFrame(rows, columns=COLUMNS), bayes_error


def plot_errors(axes: Axes, errors: pd.DataFrame, problem: LearningProblem) -> None:
    """Plot and print the mean errors and the bounds of one problem."""
    means = errors.pivot_table("error", index="n", columns="model")
    show(axes.get_title(), means)
    for (model, mean_errors), color in zip(means.items(), (BLUE, ORANGE), strict=True):
        axes.plot(mean_errors, "o-", color=color, markersize=4, label=model)
    sample_counts = np.geomspace(means.index[0], 4 * means.index[-1], 60).astype(int)
    for bound, line_style in zip(problem.compute_applicable_bounds(), ("--", ":"), strict=True):
        axes.plot(
            sample_counts,
            [problem.bayes_error + bound.compute_epsilon(count) for count in sample_counts],
            line_style,
            color=GRAY,
            label=f"Worst case: {bound.side}",
        )
        print(
            f"{bound.side} for epsilon {problem.epsilon}: "
            f"{bound.compute_sample_count(problem.epsilon):,} (Bayes error {problem.bayes_error})"
        )
    axes.set(xscale="log", ylim=(0, 0.7), xlabel="Training samples", ylabel="Test error")
    set_decimal_log_ticks(axes.xaxis)
    axes.legend(fontsize=8)


def main() -> None:
    rng = np.random.default_rng(0)
    ancestry_errors = measure_ancestry_errors(rng)
    hard_errors, bayes_error = measure_hard_errors(rng)
    titles = ["Continent, HapMap 3 to 1000 Genomes", "Hidden features and subclasses (simulated)"]
    with matplotlib.rc_context(RC_PARAMS):
        figure, panels = create_panels(titles, width=4.6, height=3.6, sharey=True)
        plot_errors(panels[0], ancestry_errors, ANCESTRY_PROBLEM)
        plot_errors(
            panels[1], hard_errors, HARD_PROBLEM._replace(bayes_error=round(bayes_error, 2))
        )
        plot = Plot(figure, pd.concat([ancestry_errors, hard_errors]))
        save_plot(plot, FIGURE_DIRECTORY / "learning", simulated=False)
    save_bound_curves(EXAMPLES["breast-cancer"], FIGURE_DIRECTORY / "bounds")
    for stem in ("learning", "bounds"):  # the docs use only the SVG files
        for suffix in (".tsv", ".png"):
            (FIGURE_DIRECTORY / stem).with_suffix(suffix).unlink()


if __name__ == "__main__":
    main()
