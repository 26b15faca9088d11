"""Write a workflow job's log file, and read costs and errors back from the logs."""

import json
import logging
import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from biomm.utils.errors import InputError

logger = logging.getLogger("biomm")

INPUT_ERROR_PREFIX = "Input error: "
DEFER_ERRORS_VARIABLE = "BIOMM_DEFER_INPUT_ERRORS"
COST_RECORD_PREFIX = "cost: "  # followed by JSON, on the last line of a successful job's log
MAXRSS_UNITS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class JobCost(NamedTuple):
    step: str
    seconds: float
    cpu_seconds: float  # includes the interpreter's start-up, unless the job was forked
    megabytes: float  # peak resident memory


def _log_job_cost(start_time: float) -> None:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    record = {
        "seconds": round(time.perf_counter() - start_time, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "megabytes": round(usage.ru_maxrss / MAXRSS_UNITS_PER_MEGABYTE, 0),
    }
    logger.info("%s%s", COST_RECORD_PREFIX, json.dumps(record))


def defer_input_errors() -> None:
    """Keep later jobs' input errors off stderr, because the caller prints `read_input_errors`."""
    os.environ[DEFER_ERRORS_VARIABLE] = "1"


@contextmanager
def configure_job_logging(path: str | os.PathLike[str]) -> Iterator[None]:
    """Log to `path`, copy warnings and errors to stderr, and exit with status 1 on an error."""
    stderr_handler = logging.StreamHandler()
    stderr_handler.setLevel(logging.WARNING)
    file_handler = logging.FileHandler(path, "w", encoding="utf-8")
    logger.setLevel(logging.INFO)
    logger.handlers = [file_handler, stderr_handler]
    start_time = time.perf_counter()
    try:
        yield
        _log_job_cost(start_time)
    except InputError as error:
        if DEFER_ERRORS_VARIABLE in os.environ:
            logger.removeHandler(stderr_handler)
        logger.error("%s%s", INPUT_ERROR_PREFIX, error)
        sys.exit(1)
    except Exception:
        logger.exception("Unexpected error")
        sys.exit(1)
    finally:
        logger.handlers = []
        file_handler.close()


def read_job_costs(log_directory: str | os.PathLike[str]) -> list[JobCost]:
    """Return the cost of each successful job, whose log is <step>.log or under <step>/."""
    costs = []
    for path in sorted(Path(log_directory).rglob("*.log")):
        last_line = path.read_text(encoding="utf-8").rstrip().rpartition("\n")[2]
        if last_line.startswith(COST_RECORD_PREFIX):
            step = Path(path.relative_to(log_directory).parts[0]).stem
            costs.append(JobCost(step, **json.loads(last_line.removeprefix(COST_RECORD_PREFIX))))
    return costs


def read_text_if_modified(path: str | os.PathLike[str], since: float) -> str:
    """Return the text of `path`, or "" unless it was modified at or after the time `since`."""
    file = Path(path)
    if file.exists() and file.stat().st_mtime >= since:
        return file.read_text(encoding="utf-8")
    return ""


def read_input_errors(log_directory: str | os.PathLike[str], since: float) -> list[str]:
    """Return the distinct input errors that jobs logged at or after the time `since`."""
    messages = set()
    for path in Path(log_directory).rglob("*.log"):
        _, prefix, message = read_text_if_modified(path, since).partition(INPUT_ERROR_PREFIX)
        if prefix:
            messages.add(prefix + message.rstrip())
    return sorted(messages)
