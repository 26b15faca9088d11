"""`biomm predict`."""

from pathlib import Path

import click

from biomm.data import MAIN_LAYER
lazy from biomm.inference.inputs import score_files
lazy from biomm.inference.model_file import read_bundle
lazy from biomm.inference.scoring import summarize_qc_log
lazy from biomm.io.frames import write_result
lazy from biomm.utils.qc_log import QcLog

FILE = click.Path(exists=True, dir_okay=False)


def _parse_times(context: click.Context, option: click.Parameter, lists: list[str]) -> list[float]:
    return [click.FLOAT(time, option, context) for text in lists for time in text.split(",")]


@click.command()
@click.option("--model", type=FILE, required=True, help="A study's model.npz.")
@click.option("--matrix", type=FILE, required=True, help="The samples to score.")
@click.option("--samples", type=FILE, help="Their sample table, if the model has covariates.")
@click.option("--sample-column", help="The table's column of IDs, if not `sample` or the first.")
@click.option("--layer", type=(str, FILE), multiple=True, help="A further layer's name and matrix.")
@click.option(
    "--adjust",
    type=click.Choice(["auto", "frozen", "cohort"]),
    default="auto",
    help="auto: as the workflow adjusts a test cohort, or frozen for under 30 samples. frozen: the "
    "training cohort's adjustment. cohort: center the samples, as a mix like the training cohort.",
)
@click.option(
    "--times",
    multiple=True,
    metavar="T1,T2,...",
    callback=_parse_times,
    help="For a survival model: the times of the survival probabilities. By default its horizon.",
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False), required=True, help="The TSV to write."
)
def predict(
    model: str,
    matrix: str,
    samples: str | None,
    sample_column: str | None,
    layer: tuple[tuple[str, str], ...],
    adjust: str,
    times: list[float],
    output: str,
) -> None:
    """Score new samples with a saved `stacked` model."""
    matrix_paths = {MAIN_LAYER: matrix, **dict(layer)}
    input_paths = filter(None, [model, samples, *matrix_paths.values()])
    if Path(output).resolve() in {Path(path).resolve() for path in input_paths}:
        raise click.BadParameter(f"{output} is one of the inputs.", param_hint="--output")
    qc_log = QcLog()
    scores = score_files(
        read_bundle(model), matrix_paths, samples, adjust, qc_log, sample_column, times
    )
    write_result(output, scores)
    for line in summarize_qc_log(qc_log):
        click.echo(line, err=True)
    click.echo(
        f"Scored {len(scores):,} sample(s) with the {scores['adjustment'][0]} adjustment: {output}"
    )
