"""Snakemake's side: start the server, and send it the `script:` jobs.

This replaces `PythonScript.execute_script`, which is internal to Snakemake.
"""

import atexit
import os
import shlex
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from snakemake.script import PythonScript

from biomm.study.forking.job import JobRequest

SWITCH_VARIABLE = "BIOMM_FORK_SERVER"  # 0 gives each job a new interpreter
# Snakemake sets these for each job.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
TEMPORARY_DIRECTORY_VARIABLES = ("TMPDIR", "TMP", "TEMPDIR", "TEMP")
# Importing pyarrow would otherwise start a thread.
SERVER_ENVIRONMENT = {"JE_ARROW_MALLOC_CONF": "background_thread:false"}


def _build_environment(thread_count: int, temporary_directory: str | None = None) -> dict[str, str]:
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(thread_count))
    if temporary_directory:
        environment |= dict.fromkeys(TEMPORARY_DIRECTORY_VARIABLES, temporary_directory)
    return environment


class ForkClient:
    def __init__(self) -> None:
        interpreter = sys.executable
        if not Path(interpreter).exists():  # see quote_interpreter_path
            (interpreter,) = shlex.split(interpreter)
        self.control, server_end = socket.socketpair()
        with server_end:
            self.server = subprocess.Popen(
                [interpreter, "-P", "-m", "biomm.study.forking.server", str(server_end.fileno())],
                env=_build_environment(1) | SERVER_ENVIRONMENT,
                pass_fds=[server_end.fileno()],
            )

    @property
    def is_running(self) -> bool:
        return self.server.poll() is None

    def run_script(self, script: str, thread_count: int, temporary_directory: str | None) -> int:
        """Return the job's exit status, or the negative of the signal that ended it."""
        environment = _build_environment(thread_count, temporary_directory)
        connection, server_end = Pipe()
        with connection, suppress(EOFError, ConnectionError):
            with server_end:
                socket.send_fds(self.control, [b"\0"], [server_end.fileno()])
            connection.send(JobRequest(script, str(Path.cwd()), environment, thread_count))
            return connection.recv()
        return self.server.wait() or 1

    def close(self) -> None:
        self.control.close()
        self.server.wait()


def enable_fork_server(workflow: Any, rules_directory: Any) -> None:
    """Fork the local `script:` jobs of the rules that are defined in `rules_directory`.

    Only on Linux: macOS's system libraries, which NumPy loads, may crash in a forked process.
    """
    if (
        sys.platform != "linux"
        or os.environ.get(SWITCH_VARIABLE) == "0"
        or not workflow.local_exec
        or workflow.touch
        or workflow.deployment_settings.deployment_method
        or workflow.execution_settings.debug
    ):
        return
    client = ForkClient()
    atexit.register(client.close)
    execute_in_interpreter = PythonScript.execute_script

    def execute_script(script: Any, fname: str, edit: bool = False) -> None:
        is_biomm_rule = str(script.basedir) == str(rules_directory)
        if not (is_biomm_rule and client.is_running) or script.bench_record is not None:
            execute_in_interpreter(script, fname, edit)
        elif status := client.run_script(fname, script.threads, script.resources.get("tmpdir")):
            raise subprocess.CalledProcessError(status, fname)

    PythonScript.execute_script = execute_script
