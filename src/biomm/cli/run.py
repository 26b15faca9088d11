"""`biomm run` and `biomm check`: Snakemake, on the installed workflow."""

import gc
import io
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NoReturn

import click
lazy from snakemake import cli as snakemake_cli
lazy from snakemake.exceptions import print_exception

from biomm.study.installation import get_workflow_root
lazy from biomm.cli.progress.plugin import PLUGIN_NAME, register_plugin

PASS_THROUGH = {"ignore_unknown_options": True, "allow_interspersed_args": False}
# With any of these, Snakemake's own output replaces the progress display.
OUTPUT_OPTIONS = ("dryrun", "printshellcmds", "verbose", "debug", "debug_dag", "logger")
COMMON_OPTIONS = """\b
Common options:
  --configfile FILE       The study's config. Without one, the demo runs.
  --config KEY=VALUE ...  Override keys of the config.
  -c, --cores N           The number of cores to use.  [default: all]
  -n, --dry-run           List the jobs, and run none.
  -k, --keep-going        After a failure, still run the independent jobs.
  -R, --forcerun RULE     Rerun a step, and all that follow from it.
  --profile slurm         Submit the jobs to Slurm.
  --unlock                Remove the lock that a killed run has left.
  -q, --quiet             Show no progress.
  --verbose               Show Snakemake's own messages instead.

`snakemake --help` lists the others.
"""


def _resolve_bundled_path(option: str, argument: str, root: Path) -> str:
    """Return the package's own config or profile, unless the user has one of that name."""
    if not Path(argument).exists():
        if option == "--profile" and argument in ("slurm", "profiles/slurm"):
            return str(root / "profiles/slurm")
        if argument.startswith("config/") and (root / argument).is_file():
            return str(root / argument)
    return argument


def _parse_arguments(arguments: Sequence[str]) -> tuple[ArgumentParser, Namespace]:
    root = get_workflow_root()
    command = [
        f"--snakefile={root / 'workflow/Snakefile'}",
        f"--workflow-profile={root / 'profiles/default'}",
        *(_resolve_bundled_path(*pair, root) for pair in pairwise(["", *arguments])),
    ]
    messages = io.StringIO()
    try:
        with redirect_stderr(messages):  # on success, only the names of the profiles
            return snakemake_cli.parse_args(command)
    except SystemExit as error:
        if error.code:  # argparse prints a usage of 150 lines before the reason
            raise click.UsageError(messages.getvalue().rpartition("error: ")[2].strip()) from None
        raise


def _list_specified_options(parser: ArgumentParser, arguments: Sequence[str]) -> set[str]:
    """Return the destinations of the options in `arguments`, and refuse one that is overwritten."""
    # `_parse_optional` resolves abbreviations, `--cores=2` and `-c2`.
    matches = map(parser._parse_optional, takewhile(lambda argument: argument != "--", arguments))
    counts = Counter(match[0][0] for match in matches if match and match[0][0])
    for action, count in counts.items():
        if count > 1 and action.nargs != 0 and "Append" not in type(action).__name__:
            name = next(name for name in action.option_strings if name.startswith("--"))
            advice = " List all its values after one." if action.nargs in ("+", "*") else ""
            raise click.UsageError(f"{name} is specified {count} times.{advice}")
    return {action.dest for action in counts}


def _run_snakemake(arguments: Sequence[str]) -> NoReturn:
    gc.disable()  # collecting during the imports would free nothing
    register_plugin()
    try:
        parser, options = _parse_arguments(arguments)
        is_quiet = "quiet" in _list_specified_options(parser, arguments)  # the profile sets it too
        if not is_quiet and not any(getattr(options, name) for name in OUTPUT_OPTIONS):
            options.logger = [PLUGIN_NAME]
            options.quiet = {snakemake_cli.Quietness.HOST}  # the log file then has every job
        gc.freeze()
        gc.enable()
        is_successful = snakemake_cli.args_to_api(options, parser)
    except click.ClickException:
        raise
    except Exception as error:
        print_exception(error)
        is_successful = False
    sys.exit(0 if is_successful else 1)


@click.command(context_settings=PASS_THROUGH, epilog=COMMON_OPTIONS, options_metavar="")
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def run(options: tuple[str, ...]) -> None:
    """Run a study, or with no --configfile the demo. All OPTIONS go to Snakemake.

    The bundled config/paper.yaml and --profile slurm work from any directory.
    """
    _run_snakemake(options)


@click.command(context_settings=PASS_THROUGH, options_metavar="")
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def check(options: tuple[str, ...]) -> None:
    """Validate a study, and print its summary: biomm check study.yaml

    This runs the steps before the models, which `biomm run` then need not repeat. It takes the
    same OPTIONS.
    """
    if options and not options[0].startswith("-"):
        options = ("--configfile", *options)
    _run_snakemake(["check", *options])
