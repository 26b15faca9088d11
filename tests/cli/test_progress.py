import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from biomm.cli.progress.capture import OutputCapture
from biomm.cli.progress.display import PlainDisplay
from biomm.cli.progress.plugin import LogHandler
from biomm.cli.progress.state import RunProgress, format_remaining_time


@pytest.fixture
def clock():
    return SimpleNamespace(seconds=0)


def finish_job(progress, clock, rule, seconds, total_count):
    progress.start_job(0, rule)
    clock.seconds += seconds
    progress.finish_job(0)
    progress.set_counts(progress.done_count + 1, total_count)


@pytest.mark.parametrize("total_count", [20, 1020])
def test_estimate_waits_for_the_checkpoint_and_uses_only_later_jobs(clock, total_count):
    progress = RunProgress({"categories": 1, "gather": 1, "total": 20}, lambda: clock.seconds)
    for rule in [*["ingest"] * 7, "categories"]:
        finish_job(progress, clock, rule, 100, 20)
        assert progress.format_counts() == f"{progress.done_count}/20+ jobs"
    for _ in range(6):
        finish_job(progress, clock, "stage1", 3, total_count)
    assert progress.format_counts().startswith(f"14/{total_count:,} jobs, about ")
    assert progress.estimate_remaining_seconds() == (total_count - 14) * 3


def test_total_is_final_without_a_fan_out():
    assert RunProgress({"categories": 1, "total": 9}).format_counts() == "0/9 jobs"


@pytest.mark.parametrize(
    ("seconds", "expected"), [(1, "10 s"), (54, "50 s"), (55, "1 min"), (3599, "1 h 0 min")]
)
def test_format_remaining_time(seconds, expected):
    assert format_remaining_time(seconds) == f"about {expected} left"


def test_plain_display_prints_a_line_a_minute_for_thousands_of_jobs(clock, capsys):
    progress = RunProgress({"total": 3000}, lambda: clock.seconds)
    progress.start_job(1, "stage1")
    display = PlainDisplay()
    for _ in range(3000):
        display.update(progress)
        finish_job(progress, clock, "stage1", 0.125, 3000)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 7
    assert lines[1] == "[0:01:00] 480/3,000 jobs, about 5 min left: stage1"


def emit(handler, message="", level=logging.INFO, **fields):
    handler.handle(logging.makeLogRecord({"msg": message, "levelno": level, **fields}))


@pytest.mark.parametrize(
    ("log", "is_local", "expected"),
    [
        ("Input error: no such column", True, []),
        ("KeyError: 1", True, ["The step pair failed.", "Log: pair.log"]),
        ("KeyError: 1", False, ["The step pair failed.", "Log: pair.log", "KeyError: 1"]),
    ],
)
def test_handler_reports_a_failure_once(tmp_path, monkeypatch, capsys, log, is_local, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.log").write_text(log)
    handler = LogHandler(SimpleNamespace(nocolor=False), None)
    job = {"jobid": 1, "rule_name": "pair", "rule_msg": None, "log": ["pair.log"]}
    emit(handler, "Building DAG of jobs...")
    emit(handler, event=LogEvent.RUN_INFO, stats={"pair": 1, "total": 1})
    emit(handler, "Select jobs to execute...")
    emit(handler, event=LogEvent.JOB_INFO, local=is_local, **job)
    emit(handler, "A warning", logging.WARNING)
    for _ in range(2):
        emit(handler, level=logging.ERROR, event=LogEvent.JOB_ERROR, **job)
    handler.close()
    first, *lines, last = capsys.readouterr().err.splitlines()
    assert first.endswith("0/1 jobs: pair")
    assert lines == ["A warning", *expected]
    assert last.startswith("Stopped after 0 of 1 jobs")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            'WorkflowError in file "a", line 3:\nInvalid:\n  key\n  File "a"',
            "Error: Invalid:\n  key\n",
        ),
        ("Command 'a.py' died with <Signals.SIGINT: 2>.", ""),
        ("Command 'a.py' died with <Signals.SIGSEGV: 11>.", "A job was ended by SIGSEGV.\n"),
        ("MissingInputException in rule ingest", "MissingInputException in rule ingest\n"),
    ],
)
def test_handler_shortens_known_errors(capsys, message, expected):
    emit(LogHandler(SimpleNamespace(nocolor=False), None), message, logging.ERROR)
    assert capsys.readouterr().err == expected


def test_output_capture_forwards_a_child_and_restores_the_descriptor(tmp_path):
    lines = []
    with (tmp_path / "output").open("wb") as stream:
        capture = OutputCapture([stream.fileno()], lines.append, "utf-8")
        capture.start()
        program = r"import os; os.write(1, ('größe\n' * 30000 + '\r1%\r2%\r\nend').encode())"
        subprocess.run([sys.executable, "-c", program], stdout=stream, check=True)
        capture.stop()
        os.write(stream.fileno(), b"restored")
    assert lines == [*["größe"] * 30000, "2%", "end"]
    assert (tmp_path / "output").read_text() == "restored"
