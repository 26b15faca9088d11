"""`biomm bounds`."""

import json
from pathlib import Path
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.table import Table

from biomm.feasibility.bounds import Bound
from biomm.feasibility.problem import EXAMPLES, HYPOTHESIS_KINDS, LearningProblem
lazy from biomm.report.figures.bounds import save_bound_curves

CLASS_OPTIONS = {"kind", "features", "relevant", "classes", "subclasses"}
SCIENTIFIC_NOTATION_THRESHOLD = 1e15


def _serialize_bound(bound: Bound, epsilon: float, sample_count: int | None) -> dict[str, Any]:
    record = {
        "setting": bound.setting,
        "side": bound.side,
        "samples": bound.compute_sample_count(epsilon),
        "exact": bound.compute_sample_size(epsilon),
        "order_only": bound.is_asymptotic,
    }
    if sample_count is not None:
        record["smallest_epsilon"] = bound.compute_epsilon(sample_count)
    return record


def _build_result(problem: LearningProblem, sample_count: int | None) -> dict[str, Any]:
    """Return the content of --json: the primary bound, the problem, and all bounds."""
    primary_bound = problem.compute_primary_bound()
    hypotheses = problem.build_hypothesis_class()
    return {
        **_serialize_bound(primary_bound, problem.epsilon, sample_count),
        "hypotheses": hypotheses.description,
        "log_size": hypotheses.log_size,
        "vc_dimension": hypotheses.vc_dimension,
        "assumptions": problem._asdict(),
        "bounds": [
            _serialize_bound(bound, problem.epsilon, sample_count)
            for bound in problem.compute_bounds()
        ],
    }


def _format_sample_size(record: dict[str, Any]) -> str:
    prefix = "~" if record["order_only"] else ""
    if record["samples"] < SCIENTIFIC_NOTATION_THRESHOLD:
        return f"{prefix}{record['samples']:,}"
    return f"{prefix}{record['exact']:.3g}"


def _print_result(
    result: dict[str, Any], problem: LearningProblem, sample_count: int | None
) -> None:
    table = Table("Setting", "Samples are", box=None)
    table.add_column("Samples", justify="right")
    if sample_count is not None:
        table.add_column(f"Smallest epsilon at {sample_count:,}", justify="right")
    for record in result["bounds"]:
        fields = [record["setting"], record["side"], _format_sample_size(record)]
        if sample_count is not None:
            fields.append(f"{record['smallest_epsilon']:.3g}")
        table.add_row(*fields)
    console = Console(highlight=False, markup=False)
    console.print(
        f"{result['samples']:,} samples are {result['side']} "
        f"({result['setting']}; exactly {result['exact']:,.1f}).\n\n"
        f"For {result['hypotheses']}:\n"
        f"ln|H| {result['log_size']:.5g}, VC dimension {result['vc_dimension']:,.10g}, "
        f"epsilon {problem.epsilon}, delta {problem.delta}, Bayes error {problem.bayes_error}, "
        f"label noise {problem.noise}.\n"
    )
    console.print(
        table, "\n~ marks an order of growth only. All are worst-case bounds, not predictions."
    )


@click.command()
@click.option(
    "--example",
    type=click.Choice(list(EXAMPLES)),
    help="Start from one of the paper's two problems.",
)
@click.option(
    "--class",
    "kind",
    type=click.Choice(HYPOTHESIS_KINDS),
    help="The hypothesis class [conjunction].",
)
@click.option("--features", "-p", type=int, help="The number of measured features.")
@click.option(
    "--relevant", "-r", "--nodes", type=int, help="Relevant features, or a tree's nodes [10]."
)
@click.option("--classes", type=int, help="The number of labels for a tree's leaves [2].")
@click.option("--subclasses", type=int, help="Hidden subclasses: the terms of a DNF [1].")
@click.option("--hidden", type=int, help="Relevant features that were not measured [0].")
@click.option("--bayes-error", type=float, help="The Bayes error given the measured features [0].")
@click.option(
    "--hidden-bayes-error", type=float, help="The Bayes error given the hidden features too [0]."
)
@click.option("--noise", type=float, help="The fraction of labels that are flipped [0].")
@click.option("--epsilon", type=float, help="The tolerated excess over the Bayes error [0.05].")
@click.option("--delta", type=float, help="The tolerated probability of exceeding it [0.01].")
@click.option("--log-size", type=float, help="Override ln|H| of the hypothesis class.")
@click.option("--vc-dimension", type=float, help="Override its VC dimension.")
@click.option(
    "--samples",
    "-n",
    "sample_count",
    type=int,
    help="Also print the smallest epsilon that this sample size supports.",
)
@click.option(
    "--curves",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="Plot the bounds against each source of difficulty, into this directory.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON. The main result is `samples`.")
def bounds(
    example: str | None,
    sample_count: int | None,
    output_directory: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compute the worst-case sample size for learning (PAC bounds)."""
    overrides = {name: value for name, value in options.items() if value is not None}
    if not example and "features" not in overrides:
        raise click.UsageError("Give --features, or an --example.")
    problem = EXAMPLES[example] if example else LearningProblem(overrides["features"])
    if overrides.keys() & CLASS_OPTIONS:
        problem = problem._replace(log_size=None)  # the example's value is for its own class
    problem = problem._replace(**overrides)
    result = _build_result(problem, sample_count)
    if output_directory:
        save_bound_curves(problem, output_directory / "bounds")
    if as_json:
        click.echo(json.dumps(result, indent=1))
    else:
        _print_result(result, problem, sample_count)
