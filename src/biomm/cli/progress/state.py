"""The progress of a run, and the estimate of its remaining time."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import timedelta

# The jobs between these two rules are unknown until the first, a checkpoint, has run.
CHECKPOINT_RULE = "categories"
GATHER_RULE = "gather"
MIN_ESTIMATE_JOB_COUNT = 5
MIN_ESTIMATE_SECONDS = 5


def format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def format_remaining_time(seconds: float) -> str:
    """Round to the precision that the estimate has."""
    if seconds < 55:
        return f"about {max(10, round(seconds / 10) * 10)} s left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"


class RunProgress:
    def __init__(
        self, job_counts: Mapping[str, int], clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`job_counts` has the number of jobs of each rule, and their `total`."""
        self.clock = clock
        self.start_time = clock()
        self.done_count = 0
        self.total_count = job_counts["total"]
        self.is_total_final = not {CHECKPOINT_RULE, GATHER_RULE} <= job_counts.keys()
        self.running_rules: dict[int, str] = {}  # by job ID
        self._checkpoint_done_count: int | None = None
        self._rate_start = (self.start_time, 0)  # time, jobs done

    @property
    def elapsed_seconds(self) -> float:
        return self.clock() - self.start_time

    def start_job(self, job_id: int, rule: str) -> None:
        self.running_rules[job_id] = rule

    def fail_job(self, job_id: int) -> None:
        self.running_rules.pop(job_id, None)

    def finish_job(self, job_id: int) -> None:
        if self.running_rules.pop(job_id, None) == CHECKPOINT_RULE:
            self._checkpoint_done_count = self.done_count + 1

    def set_counts(self, done_count: int, total_count: int) -> None:
        # Snakemake counts the checkpoint as done before it adds the jobs that follow from it.
        is_expanded = done_count > (self._checkpoint_done_count or done_count)
        if total_count != self.total_count or (is_expanded and not self.is_total_final):
            self.is_total_final |= is_expanded
            self._rate_start = (self.clock(), done_count)
        self.done_count = done_count
        self.total_count = total_count

    def estimate_remaining_seconds(self) -> float | None:
        """Extrapolate the rate of jobs since the total last changed. None until that is known."""
        seconds = self.clock() - self._rate_start[0]
        job_count = self.done_count - self._rate_start[1]
        if (
            not self.is_total_final
            or job_count < MIN_ESTIMATE_JOB_COUNT
            or seconds < MIN_ESTIMATE_SECONDS
        ):
            return None
        return (self.total_count - self.done_count) * seconds / job_count

    def format_counts(self) -> str:
        text = f"{self.done_count:,}/{self.total_count:,}{'' if self.is_total_final else '+'} jobs"
        if seconds := self.estimate_remaining_seconds():
            text += f", {format_remaining_time(seconds)}"
        return text

    def format_steps(self) -> str:
        counts = Counter(list(self.running_rules.values()))
        return ", ".join(
            rule if count == 1 else f"{rule} ({count})" for rule, count in counts.items()
        )
