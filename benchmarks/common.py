"""What the benchmarks share."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

# Real data that may not be redistributed. docs/architecture.md says what the directory holds.
DATA = Path(os.environ.get("BIOMM_DATA", Path(__file__).parents[2] / "shared/data"))
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_measured(
    command: Sequence[object], env: Mapping[str, str] = {}, cwd: Path | None = None
) -> tuple[float, float]:
    """Run `command`, and return the CPU seconds and peak megabytes of its process tree."""
    before = os.times()
    peak_bytes = 0
    process = psutil.Popen(list(map(str, command)), env=os.environ | ONE_THREAD | env, cwd=cwd)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            process_tree = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in process_tree))
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    after = os.times()
    seconds = after.children_user + after.children_system
    return seconds - before.children_user - before.children_system, peak_bytes / 2**20


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format=lambda value: f'{value:.4g}')}", flush=True)
