"""`biomm init`."""

from pathlib import Path
from typing import Any

import click

from biomm.cli.predict import FILE
lazy from biomm.study.draft import CohortFiles, DraftOptions, draft_config
lazy from biomm.utils.files import write_text


def _pair_files(
    prefix: str, matrices: tuple[str, ...], tables: tuple[str, ...]
) -> list[CohortFiles]:
    if len(matrices) != len(tables):
        raise click.UsageError(
            f"--{prefix}matrix and --{prefix}samples must be specified together, once for each "
            f"cohort: got {len(matrices)} and {len(tables)}."
        )
    return list(map(CohortFiles, matrices, tables, strict=True))


@click.command()
@click.option(
    "--matrix",
    type=FILE,
    required=True,
    multiple=True,
    help="The training cohort's matrix. Repeat it and --samples to pool several cohorts.",
)
@click.option(
    "--samples", type=FILE, required=True, multiple=True, help="The training cohort's sample table."
)
@click.option(
    "--test-matrix",
    type=FILE,
    multiple=True,
    help="A test cohort's matrix. May be repeated. Without one, the study is cross-validated.",
)
@click.option("--test-samples", type=FILE, multiple=True, help="The test cohort's sample table.")
@click.option(
    "--outcome",
    help="The column to predict. Required unless its name is label, outcome, status or similar.",
)
@click.option(
    "--time",
    help="The column of follow-up times, with the event in --outcome. Pairs such as OS and "
    "OS.time are recognized without it.",
)
@click.option(
    "--type",
    "outcome_type",
    type=click.Choice(["binary", "continuous", "multiclass", "survival"]),
    help="The type of outcome.  [default: inferred from the columns]",
)
@click.option(
    "--case",
    multiple=True,
    help="The value of a case or an event. Required unless it is 1, true, yes, case or dead.",
)
@click.option(
    "--control", multiple=True, help="The value of a control, if there are more than two values."
)
@click.option("--exclude", multiple=True, help="A value that counts as a missing outcome.")
@click.option(
    "--covariate", "covariates", multiple=True, help="A column to adjust for. May be repeated."
)
@click.option("--gene-sets", type=FILE, help="A GMT file or table. Without it, GO is downloaded.")
@click.option("--genes", type=FILE, help="A table of gene IDs and coordinates.")
@click.option("--positions", type=FILE, help="A manifest, or a table of the sites' positions.")
@click.option("--name", default="study", show_default=True, help="Results go to results/<name>/.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The config file to write.  [default: <name>.yaml]",
)
def init(
    matrix: tuple[str, ...],
    samples: tuple[str, ...],
    test_matrix: tuple[str, ...],
    test_samples: tuple[str, ...],
    output: Path | None,
    **option_values: Any,
) -> None:
    """Write a commented config from your files."""
    training = _pair_files("", matrix, samples)
    tests = _pair_files("test-", test_matrix, test_samples)
    options = DraftOptions(training, tests, **option_values)
    output = output or Path(f"{options.name}.yaml")
    if output.exists():
        raise click.ClickException(f"{output} exists. Remove it, or specify another --output.")
    draft = draft_config(options)
    write_text(output, draft.text)
    click.echo(
        f"Outcome: {draft.outcome_description}.\n"
        f"Wrote {output}. Review it, then run:\n"
        f"  biomm check {output}\n"
        f"  biomm run --configfile {output}"
    )
