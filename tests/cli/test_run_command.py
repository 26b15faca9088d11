import os
import pty
import re
import subprocess
from contextlib import suppress

import click
import pytest
import yaml
from click.testing import CliRunner
from helpers import BIOMM, run_command, write_study
from snakemake.cli import get_argument_parser

from biomm.cli import main
from biomm.cli.run import _list_specified_options


@pytest.fixture(scope="module")
def parser():
    return get_argument_parser()


@pytest.mark.parametrize("name", main.commands)
def test_each_single_valued_option_is_refused_when_repeated(name):
    for option in main.commands[name].params:
        if isinstance(option, click.Option) and not option.is_flag:
            flag = max(option.opts, key=len)
            arguments = [option.opts[-1], *"1" * option.nargs, flag, *"2" * option.nargs]
            output = CliRunner().invoke(main, [name, *arguments, "-h"]).output
            assert (f"{flag} is specified 2 times" in output) != option.multiple


@pytest.mark.parametrize("arguments", ["--config a=1 --config b=2", "-c2 --cores=3"])
def test_repeated_snakemake_option_is_refused(parser, arguments):
    with pytest.raises(click.UsageError, match="is specified 2 times"):
        _list_specified_options(parser, arguments.split())


def test_flags_and_profiles_may_be_repeated(parser):
    arguments = ["-n", "-n", "--profile", "a", "--profile", "b", "-q", "--", "-q"]
    assert _list_specified_options(parser, arguments) == {"dryrun", "profile", "quiet"}


def test_help_names_only_options_that_snakemake_has(parser):
    output = CliRunner().invoke(main, ["run", "-h"]).output
    names = set(re.findall(r"(?<= )--?\w[\w-]*", output))
    assert {"--configfile", "--cores", "--dry-run"} <= names <= set(parser._option_string_actions)


def run_in_terminal(arguments, directory):
    controller, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    output = b""
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(arguments, cwd=directory, env=environment, **streams) as process:
        os.close(terminal)
        with suppress(OSError):  # Linux signals the end of a terminal's output with EIO
            while chunk := os.read(controller, 2**16):
                output += chunk
    os.close(controller)
    return process.returncode, output.decode()


@pytest.mark.slow
def test_terminal_shows_progress_and_an_input_error_once(tmp_path):
    config = write_study(tmp_path, cohorts=("a",), outcome={"column": "absent", "case": 1})
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    status, output = run_in_terminal([*BIOMM, "run", "--configfile", "study.yaml"], tmp_path)
    assert status == 1
    assert re.search(r"\r\x1b\[2K.*\d+/\d+\+ jobs", output)  # redrawn in place
    assert output.count("Input error") == 1
    assert not re.search("Select jobs|Exception|Building DAG|Using workflow", output)
    output = run_command([*BIOMM, "run", "-n", "--configfile", "study.yaml"], tmp_path)
    assert "Job stats:" in output
