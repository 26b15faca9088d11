"""The logger plugin. Snakemake's own log file, in .snakemake/log/, still receives every message."""

import logging
import re
import sys
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent, logger_plugin_module_prefix
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from biomm.cli.progress.display import create_display
from biomm.cli.progress.state import RunProgress, format_duration
from biomm.utils.logging import INPUT_ERROR_PREFIX

PLUGIN_NAME = "biomm"
LOG_TAIL_LINE_COUNT = 40
# These messages have no event of their own, so they are matched by their text.
STARTUP_MESSAGES = re.compile(
    "Assuming unrestricted shared|Building DAG|Updating checkpoint|Using shell"
    "|Conda environments: ignored"
)
NOTABLE_RUN_MESSAGES = re.compile("Terminating|Will exit|Trying to restart|Waiting at most")
# Each only repeats that a job has failed.
REDUNDANT_ERRORS = re.compile(
    r"returned non-zero exit status 1\.|Exiting because a job|At least one job did not complete"
)
SIGNAL_ERROR = re.compile(r"died with <Signals\.(\w+)")
# The workflow raises a WorkflowError for an invalid config, where the Snakefile's line is no help.
ERROR_LOCATION = re.compile(r"\AWorkflowError in file .*:\n((?s:.*?))(\n  File .*)*\n?\Z")


def _read_log(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = False
    has_filter = True
    has_formatter = True
    needs_rulegraph = False

    def __post_init__(self) -> None:
        self.display = create_display(self.common_settings.nocolor)
        self.progress: RunProgress | None = None
        self.remote_job_ids: set[int] = set()
        self.reported_job_ids: set[int] = set()
        self.is_interrupted = False
        self.is_closed = False

    def emit(self, record: Any) -> None:
        try:
            self._handle_record(record)
        except Exception:
            self.handleError(record)

    def _handle_record(self, record: Any) -> None:
        match getattr(record, "event", None), self.progress:
            case LogEvent.RUN_INFO, _ if hasattr(record, "stats"):
                self.progress = RunProgress(record.stats)
            case LogEvent.JOB_INFO, RunProgress() as progress:
                self.reported_job_ids.discard(record.jobid)
                if not record.local:
                    self.remote_job_ids.add(record.jobid)
                if record.log or record.output:  # a target such as `all` is no step
                    progress.start_job(record.jobid, record.rule_name)
            case LogEvent.JOB_FINISHED, RunProgress() as progress:
                progress.finish_job(record.job_id)
            case LogEvent.PROGRESS, RunProgress() as progress:
                progress.set_counts(record.done, record.total)
            case LogEvent.JOB_ERROR, RunProgress() as progress:
                progress.fail_job(record.jobid)
                self._report_failure(record)
            case None | LogEvent.ERROR | LogEvent.GROUP_ERROR, _ if self._is_shown(record):
                self._write_message(record.getMessage())
        if self.progress:
            self.display.update(self.progress)

    def _is_shown(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            return not REDUNDANT_ERRORS.search(message)
        if self.progress:
            return bool(NOTABLE_RUN_MESSAGES.match(message))
        return not STARTUP_MESSAGES.match(message)

    def _write_message(self, message: str) -> None:
        match SIGNAL_ERROR.findall(message):
            case ["SIGINT"]:
                self.is_interrupted = True
            case [name]:
                cause = ", which usually means too little memory" if name == "SIGKILL" else ""
                self.display.write(f"A job was ended by {name}{cause}.")
            case _:
                self.display.write(ERROR_LOCATION.sub(r"Error: \1", message))

    def _report_failure(self, record: Any) -> None:
        logs = {path: _read_log(path) for path in record.log}
        # Snakemake repeats each failure at the end, where the workflow prints the input errors.
        is_input_error = any(INPUT_ERROR_PREFIX in text for text in logs.values())
        if is_input_error or self.is_interrupted or record.jobid in self.reported_job_ids:
            return
        self.reported_job_ids.add(record.jobid)
        lines = [f"The step {record.rule_name} failed.", *filter(None, [record.rule_msg])]
        for path, text in logs.items():
            lines.append(f"Log: {path}")
            if record.jobid in self.remote_job_ids:  # a local job has printed its error itself
                lines += text.splitlines()[-LOG_TAIL_LINE_COUNT:]
        self.display.write("\n".join(lines))

    def close(self) -> None:
        if self.is_closed:  # `logging` closes each handler again at exit
            return
        self.is_closed = True
        self.display.close()
        if progress := self.progress:
            verb = "Finished" if progress.done_count == progress.total_count else "Stopped after"
            print(
                f"{verb} {progress.done_count:,} of {progress.total_count:,} jobs in "
                f"{format_duration(progress.elapsed_seconds)}.",
                file=sys.stderr,
            )
        super().close()


def register_plugin() -> None:
    """Register this module directly. Snakemake discovers only separately installed packages."""
    module_name = logger_plugin_module_prefix + PLUGIN_NAME
    LoggerPluginRegistry().register_plugin(module_name, sys.modules[__name__])
