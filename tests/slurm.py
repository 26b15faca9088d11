"""Run a real single-node Slurm cluster in its own network and PID namespaces."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from helpers import require

# The executor plugin unsets SLURM_CONF inside a job, so the config must be at the default path.
CONFIG_PATH = Path("/etc/slurm/slurm.conf")
# PID 1 of the namespace: it creates the file $0 once it runs, then reaps orphaned processes.
INIT_SCRIPT = 'touch "$0"; sleep infinity & wait'
CONFIG_TEMPLATE = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={directory}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=1800
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def wait_until(predicate, timeout=60):
    """Poll `predicate` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"{predicate} is still false after {timeout} s"
        time.sleep(0.1)
    return result


def _start_process(stack, *command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def _create_namespaces(stack, directory):
    """Return the command prefix that enters the new namespaces."""
    # Slurm sends signals as root. In here it reaches no other process, and no job outlives it.
    unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    ready_path = directory / "ready"
    process = _start_process(stack, *unshare, "sh", "-c", INIT_SCRIPT, ready_path)
    wait_until(ready_path.exists)
    (init_process,) = psutil.Process(process.pid).children()
    prefix = ["nsenter", f"--target={init_process.pid}", "--net", "--pid", "--mount", "--wd=."]
    for arguments in ("link set lo up", "addr add 127.0.0.2/8 dev lo"):
        subprocess.run([*prefix, "ip", *arguments.split()], check=True)
    return prefix


def _install_config(stack, directory):
    host = socket.gethostname().partition(".")[0]
    (directory / "slurm.conf").write_text(CONFIG_TEMPLATE.format(host=host, directory=directory))
    CONFIG_PATH.symlink_to(directory / "slurm.conf")
    stack.callback(CONFIG_PATH.unlink)


def _start_munge(stack, directory):
    (directory / "munge.key").touch(0o600)
    (directory / "munge.key").write_bytes(os.urandom(128))
    suffixes = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    options = [f"--{option}={directory}/munge.{suffix}" for option, suffix in suffixes.items()]
    _start_process(stack, "munged", "--foreground", "--force", *options)
    wait_until((directory / "munge.socket").exists)


def _is_node_idle(prefix):
    return b"idle\n" in subprocess.run([*prefix, "sinfo", "-ho", "%T"], capture_output=True).stdout


@contextmanager
def start_cluster():
    """Yield the command prefix that runs a command inside the cluster."""
    if not os.environ.get("CI") and not os.environ.get("BIOMM_TEST_SLURM"):
        pytest.skip("starts Slurm's daemons as root: set BIOMM_TEST_SLURM=1")
    require(shutil.which("slurmctld") and os.geteuid() == 0, "Slurm and root privileges")
    if os.path.lexists(CONFIG_PATH):
        pytest.fail(f"{CONFIG_PATH} exists: this test does not modify a real cluster")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory()))
        directory.chmod(0o755)
        prefix = _create_namespaces(stack, directory)
        _install_config(stack, directory)
        _start_munge(stack, directory)
        _start_process(stack, *prefix, "slurmctld", "-D")
        _start_process(stack, *prefix, "slurmd", "-D")
        wait_until(lambda: _is_node_idle(prefix))
        yield prefix
