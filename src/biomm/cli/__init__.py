"""The `biomm` command. Each command imports what it needs, so that --help is quick."""

from collections import Counter
from contextlib import suppress
from typing import Any

import click

from biomm.cli.bounds import bounds
from biomm.cli.export import export
from biomm.cli.init import init
from biomm.cli.predict import predict
from biomm.cli.run import check, run
from biomm.utils.errors import InputError
from biomm.utils.version import VERSION


def _check_repeated_options(
    command: click.Command, arguments: list[str], parent: click.Context
) -> None:
    """Refuse a repeated single-valued option, of which click would keep only the last value."""
    context = click.Context(command, parent, **command.context_settings)
    parameters: list[click.Parameter] = []
    with suppress(click.UsageError):  # the command's own parsing reports it
        _, _, parameters = command.make_parser(context).parse_args(list(arguments))
    for parameter, count in Counter(parameters).items():
        is_single_valued = isinstance(parameter, click.Option) and not (
            parameter.multiple or parameter.is_flag or parameter.count
        )
        if count > 1 and is_single_valued:
            name = max(parameter.opts, key=len)
            raise click.UsageError(f"{name} is specified {count} times, but takes one value.")


class _ErrorReportingGroup(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _check_repeated_options(command, arguments, ctx)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_ErrorReportingGroup,
    commands=[init, check, run, predict, export, bounds],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION)
def main() -> None:
    """Predict a phenotype from omics data through biological pathways."""
