"""`biomm export`."""

from pathlib import Path

import click

from biomm.cli.predict import FILE
lazy from biomm.inference.export import (
    build_weight_table,
    describe_export,
    list_export_paths,
    write_export,
)
lazy from biomm.inference.model_file import read_bundle


@click.command()
@click.option("--model", type=FILE, required=True, help="A study's model.npz.")
@click.option(
    "--without-covariates",
    is_flag=True,
    help="Fix the covariates at their training means, so that the table has features only.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False),
    required=True,
    help="The CSV to write. The means and the metadata are written beside it.",
)
def export(model: str, without_covariates: bool, output: str) -> None:
    """Write a saved `stacked` model as a weight table for other tools."""
    bundle = read_bundle(model)
    paths = list_export_paths(bundle, output)
    if Path(model).resolve() in {path.resolve() for path in paths.values()}:
        raise click.BadParameter(f"{output} would overwrite the model.", param_hint="--output")
    table = build_weight_table(bundle)
    if without_covariates:
        table = table.fix_covariates()
    write_export(bundle, table, output)
    for content, path in paths.items():
        click.echo(f"Wrote {path} ({content})")
    click.echo("\n".join(describe_export(bundle, table)))
