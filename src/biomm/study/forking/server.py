"""The server: it imports what the jobs need, and forks once for each job.

It has no address. Snakemake holds the other end of its control socket, sends one further socket
for each job through it, and closes it by exiting. The server runs no job's code and no second
thread, which keeps forking safe.
"""

import ast
import gc
import importlib
import os
import selectors
import signal
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NamedTuple

from biomm.study.forking.job import JobRequest, run_job

# The lazy imports of these are resolved in advance, because several jobs of any study need them.
SHARED_PACKAGES = ("pandas", "scipy", "sklearn")


class _RunningJob(NamedTuple):
    pid: int
    client: Connection


def list_imports(source: str) -> list[str]:
    """Return the modules that `source` imports eagerly, at its top level."""
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import) and not node.is_lazy:
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.is_lazy:
            names.append(node.module)
    return names


def _import_modules(names: Iterable[str]) -> None:
    for name in names:
        if name not in sys.modules:
            with suppress(Exception):  # the job repeats the import, and reports the error
                importlib.import_module(name)


class ForkServer:
    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self.selector = selectors.PollSelector()  # unlike epoll, it shares no state with a fork
        self.selector.register(control, selectors.EVENT_READ)
        self.jobs: dict[Connection, _RunningJob] = {}
        self.pending_imports: list[str] = []  # what finished jobs had to import themselves

    def serve(self) -> None:
        """Run jobs until the control socket closes, then kill those that are left."""
        try:
            while True:
                for key, _ in self.selector.select():
                    if key.data:
                        self._finish_job(key.data)
                    elif descriptors := socket.recv_fds(self.control, 1, 1)[1]:
                        self._start_job(Connection(descriptors[0]))
                    else:
                        return
        finally:
            for job in self.jobs.values():
                os.kill(job.pid, signal.SIGKILL)
                os.waitpid(job.pid, 0)

    def _preload(self, script: Path) -> None:
        _import_modules(self.pending_imports)
        self.pending_imports.clear()
        with suppress(SyntaxError):
            _import_modules(list_imports(script.read_text(encoding="utf-8")))
        lazy_names = sorted(sys.lazy_modules)
        _import_modules(name for name in lazy_names if name.partition(".")[0] in SHARED_PACKAGES)
        gc.freeze()  # or a job's collector would copy every page

    def _start_job(self, client: Connection) -> None:
        request: JobRequest = client.recv()
        self._preload(Path(request.directory, request.script))
        reader, writer = Pipe(duplex=False)
        sys.stdout.flush()
        sys.stderr.flush()
        pid = os.fork()
        if pid == 0:
            # The job keeps `client` open, so that Snakemake waits for it even if the server dies.
            os.set_inheritable(client.fileno(), False)
            self.control.close()
            for connection in (reader, *self.jobs, *(job.client for job in self.jobs.values())):
                connection.close()
            run_job(request, writer)
        writer.close()
        self.jobs[reader] = _RunningJob(pid, client)
        self.selector.register(reader, selectors.EVENT_READ, reader)
        if signal.SIGINT in signal.sigpending():  # Ctrl-C came before the job could receive it
            os.kill(pid, signal.SIGINT)

    def _finish_job(self, reader: Connection) -> None:
        with suppress(EOFError, OSError):
            self.pending_imports += reader.recv()
        self.selector.unregister(reader)
        job = self.jobs.pop(reader)
        _, wait_status = os.waitpid(job.pid, 0)
        with reader, job.client, suppress(ConnectionError):
            job.client.send(os.waitstatus_to_exitcode(wait_status))


def main() -> None:
    # Ctrl-C reaches the whole process group. The server remains, to report the jobs' statuses.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    gc.disable()
    with suppress(EOFError):  # Snakemake was killed during a request
        ForkServer(socket.socket(fileno=int(sys.argv[1]))).serve()
    os._exit(0)  # unloading the libraries would take longer than most jobs


if __name__ == "__main__":
    main()
