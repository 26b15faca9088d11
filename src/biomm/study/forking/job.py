"""Make a forked process behave like `python script.py`."""

import atexit
import gc
import os
import runpy
import signal
import sys
import tempfile
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn

lazy from threadpoolctl import threadpool_limits


class JobRequest(NamedTuple):
    script: str
    directory: str
    environment: dict[str, str]
    thread_count: int


def _configure_process(request: JobRequest) -> None:
    os.chdir(request.directory)
    os.environ.clear()
    os.environ.update(request.environment)
    tempfile.tempdir = None  # caches TMPDIR
    sys.argv = [request.script]
    sys.path.insert(0, str(Path(request.script).resolve().parent))
    if request.thread_count > 1:  # the libraries that are loaded have read the server's limit of 1
        threadpool_limits(request.thread_count)
        if pyarrow := sys.modules.get("pyarrow"):
            pyarrow.set_cpu_count(request.thread_count)
    gc.enable()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def _run_script(request: JobRequest) -> int:
    """Return the exit status."""
    try:
        _configure_process(request)
        runpy.run_path(request.script, run_name="__main__")
    except SystemExit as error:
        if isinstance(error.code, int | None):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def run_job(request: JobRequest, server: Connection) -> NoReturn:
    """Run the script, send the names of the modules that it imported to `server`, and exit."""
    exit_status = 1
    try:
        preloaded = set(sys.modules)
        script_status = _run_script(request)
        # The interpreter's shutdown, except for unloading the modules.
        threading._shutdown()  # type: ignore[attr-defined]
        gc.collect()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        if script_status == 0:
            server.send([name for name in sys.modules if name not in preloaded])
        exit_status = script_status
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    finally:
        os._exit(exit_status)
