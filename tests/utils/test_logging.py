import math
import os

import pytest

from biomm.utils.errors import InputError
from biomm.utils.logging import (
    configure_job_logging,
    defer_input_errors,
    logger,
    read_input_errors,
    read_job_costs,
)


@pytest.fixture
def log_directory(tmp_path):
    (tmp_path / "pair").mkdir()
    for name in ("pair/a.log", "share.log"):
        with configure_job_logging(tmp_path / name):
            logger.info("a message")
    with pytest.raises(SystemExit), configure_job_logging(tmp_path / "pair/b.log"):
        raise InputError("first line\n  second line")
    return tmp_path


def test_read_job_costs_omits_failed_jobs(log_directory):
    costs = read_job_costs(log_directory)
    assert [cost.step for cost in costs] == ["pair", "share"]
    assert all(cost.cpu_seconds > 0 and cost.megabytes > 0 for cost in costs)


def test_read_input_errors_omits_older_logs(log_directory):
    assert read_input_errors(log_directory, since=0) == ["Input error: first line\n  second line"]
    assert read_input_errors(log_directory, since=math.inf) == []


def test_deferred_input_error_is_only_logged(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", {})
    for expected in ["Input error: message\n", ""]:
        with pytest.raises(SystemExit), configure_job_logging(tmp_path / "job.log"):
            raise InputError("message")
        assert capsys.readouterr().err == expected
        assert read_input_errors(tmp_path, since=0) == ["Input error: message"]
        defer_input_errors()
