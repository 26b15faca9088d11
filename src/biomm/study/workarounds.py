"""Workarounds that depend on Snakemake's internals. pyproject.toml caps its version for them."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake import io

DEFAULT_RATE_LIMIT = (100, 1)  # jobs, seconds


def quote_interpreter_path() -> None:
    """Quote sys.executable, which Snakemake puts into shell commands as it is."""
    if Path(sys.executable).exists():
        sys.executable = shlex.quote(sys.executable)


def disable_default_rate_limiter(workflow: Any) -> None:
    """Remove the default limit on job starts, which this workflow never reaches.

    Under any limit, each job leaves a timer that wakes the scheduler every second; thousands of
    them occupy a core.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == DEFAULT_RATE_LIMIT:
        workflow.scheduler.job_rate_limiter = None


def register_literal_paths(paths: Iterable[str]) -> None:
    """Exempt `paths` from wildcard substitution.

    Snakemake applies it even to the result of an input function, and has no escape for a brace.
    """
    literal_paths = {path for path in paths if "{" in path}
    if not literal_paths:
        return
    apply_wildcards = io.apply_wildcards

    def apply_unless_literal(pattern: str, wildcards: Any) -> str:
        return pattern if pattern in literal_paths else apply_wildcards(pattern, wildcards)

    io.apply_wildcards = apply_unless_literal
