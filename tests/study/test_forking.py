"""A forked job must be indistinguishable from one with an interpreter of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from helpers import run_command
from snakemake.script import PythonScript

from biomm.study.forking.client import SWITCH_VARIABLE, ForkClient, enable_fork_server
from biomm.study.forking.server import list_imports

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")

SNAKEFILE = """
from biomm.study.forking.client import enable_fork_server

RULES_DIRECTORY = workflow.current_basedir

rule all:
    input: "1.json", "2.json"

rule job:
    output: "{thread_count}.json"
    threads: lambda wildcards: int(wildcards.thread_count)
    resources: tmpdir=lambda wildcards: f"temporary{wildcards.thread_count}"
    script: "job.py"

onstart:
    enable_fork_server(workflow, RULES_DIRECTORY)
"""
DESCRIBE_PROCESS = """
import gc, json, os, signal, sys, tempfile
import psutil, pyarrow, pandas, threadpoolctl

parent = psutil.Process().parent()
state = {
    "is_forked": "biomm.study.forking.server" in parent.cmdline(),
    "server_thread_count": parent.num_threads(),
    "environment": dict(os.environ),
    "directories": [os.getcwd(), tempfile.gettempdir(), sys.path[0]],
    "threads": [pyarrow.cpu_count(), *(p["num_threads"] for p in threadpoolctl.threadpool_info())],
    "signals": repr([signal.getsignal(2), signal.pthread_sigmask(signal.SIG_BLOCK, [])]),
    "interpreter": [__name__, gc.isenabled(), os.getpgrp(), len(sys.argv)],
}
with open(snakemake.output[0], "w") as stream:
    json.dump(state, stream)
"""
SLEEP = "import os, pathlib, time\npathlib.Path('pid').write_text(str(os.getpid()))\ntime.sleep(99)"
RUN_CLIENT = """
import signal
from biomm.study.forking.client import ForkClient

signal.signal(signal.SIGINT, lambda *_: None)
client = ForkClient()
print(client.run_script("job.py", 1, None), client.run_script("job.py", 1, None))
client.close()
"""


def wait_until(is_ready):
    deadline = time.monotonic() + 30
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_job():
    wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
    return psutil.Process(int(Path("pid").read_text()))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = ForkClient()
    yield client
    client.close()


def run_source(client, source):
    Path("job.py").write_text(source)
    return client.run_script("job.py", 1, None)


@pytest.mark.slow
def test_workflow_job_has_the_same_state_with_and_without_the_server(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "job.py").write_text(DESCRIBE_PROCESS)
    states = {}
    for switch in "01":
        command = [sys.executable, "-m", "snakemake", "--cores", "2", "--forceall"]
        run_command(command, tmp_path, env=os.environ | {SWITCH_VARIABLE: switch})
        states[switch] = [json.loads((tmp_path / f"{name}.json").read_text()) for name in "12"]
    for expected, actual in zip(states["0"], states["1"], strict=True):
        assert (expected.pop("is_forked"), actual.pop("is_forked")) == (False, True)
        assert actual.pop("server_thread_count") == 1
        del expected["server_thread_count"]
        for state in (expected, actual):
            for name in (SWITCH_VARIABLE, "_", "SHLVL", "PWD", "OLDPWD"):  # bash sets the others
                state["environment"].pop(name, None)
        assert actual == expected


def test_exit_status_and_output_match_the_interpreter(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = ForkClient()
    for source in [
        "print('unflushed', end='')",
        "raise SystemExit(3)",
        "raise SystemExit('message')",
        "raise ValueError('message')",
        "import missing_module",
        "syntax error",
        "import atexit; atexit.register(print, 'at exit')",
        "import threading; threading.Timer(0.05, print, ['in a thread']).start()",
        "import os; os.kill(os.getpid(), 9)",
        "import os; os._exit(0)",
    ]:
        status = run_source(client, source)
        actual = capfd.readouterr()
        expected = subprocess.run([sys.executable, "job.py"], capture_output=True, text=True)
        assert (status, actual.out) == (expected.returncode, expected.stdout)
        assert actual.err.splitlines()[-1:] == expected.stderr.splitlines()[-1:]
    client.close()


def test_jobs_share_imports_but_no_state(client):
    assert run_source(client, "import json\njson.marker = 1\n__import__('wave')") == 0
    source = "import json, sys\nassert 'wave' in sys.modules and not hasattr(json, 'marker')"
    assert run_source(client, source) == 0


def test_concurrent_jobs_get_their_own_statuses(client):
    for status in range(12):
        source = f"import time\ntime.sleep({status % 3 / 50})\nraise SystemExit({status})"
        Path(f"{status}.py").write_text(source)
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda status: client.run_script(f"{status}.py", 1, None), range(12))
    assert list(statuses) == list(range(12))


def test_job_fails_if_the_server_is_killed(client):
    assert run_source(client, "import os\nos.kill(os.getppid(), 9)") == -signal.SIGKILL
    assert not client.is_running


@pytest.mark.parametrize("is_interrupt", [True, False])
def test_no_process_outlives_an_interrupt_or_a_killed_client(tmp_path, monkeypatch, is_interrupt):
    monkeypatch.chdir(tmp_path)
    Path("job.py").write_text(SLEEP)
    with subprocess.Popen(
        [sys.executable, "-c", RUN_CLIENT], stdout=subprocess.PIPE, text=True, process_group=0
    ) as process:
        job = wait_for_job()
        server = job.parent()
        assert not [socket for socket in server.net_connections("all") if socket.laddr]
        if is_interrupt:
            os.killpg(process.pid, signal.SIGINT)
            # The second job starts after the interrupt.
            assert process.stdout.read().split() == [str(-signal.SIGINT)] * 2
        else:
            process.kill()
    wait_until(lambda: has_exited(job) and has_exited(server))


@pytest.mark.parametrize(
    ("platform", "is_local", "deployment"),
    [("darwin", True, set()), ("linux", False, set()), ("linux", True, {"conda"})],
)
def test_server_is_off_on_macos_clusters_and_deployments(
    monkeypatch, platform, is_local, deployment
):
    monkeypatch.setattr(sys, "platform", platform)
    expected = PythonScript.execute_script
    workflow = SimpleNamespace(
        local_exec=is_local,
        touch=False,
        deployment_settings=SimpleNamespace(deployment_method=deployment),
        execution_settings=SimpleNamespace(debug=False),
    )
    enable_fork_server(workflow, "rules")
    assert PythonScript.execute_script is expected


def test_list_imports_skips_lazy_and_nested_imports():
    source = "import a.b, c\nfrom d import e\nlazy import f\nlazy from g import h\nif 1: import i"
    assert list_imports(source) == ["a.b", "c", "d"]
