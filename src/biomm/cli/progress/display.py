"""Show a run's progress: redrawn in place on a terminal, and as plain lines elsewhere."""

import os
import sys
from contextlib import suppress

lazy from rich.console import Console, Group
lazy from rich.live import Live
lazy from rich.progress_bar import ProgressBar
lazy from rich.table import Table
lazy from rich.text import Text

from biomm.cli.progress.state import RunProgress, format_duration
lazy from biomm.cli.progress.capture import OutputCapture

PLAIN_INTERVAL_SECONDS = 60
BAR_WIDTH_FRACTION = 0.125
RIGHT_MARGIN = 3  # for the echo of Ctrl-C, which would wrap the line


class PlainDisplay:
    """Print a line when a step first starts, and otherwise at most once a minute."""

    def __init__(self) -> None:
        self.started_rules: set[str] = set()
        self.printed_at_seconds = 0.0

    def update(self, progress: RunProgress) -> None:
        new_rules = set(progress.running_rules.values()) - self.started_rules
        seconds = progress.elapsed_seconds
        is_due = seconds - self.printed_at_seconds >= PLAIN_INTERVAL_SECONDS
        if new_rules or (is_due and progress.running_rules):
            self.started_rules |= new_rules
            self.printed_at_seconds = seconds
            counts = progress.format_counts()
            self.write(f"[{format_duration(seconds)}] {counts}: {progress.format_steps()}")

    def write(self, text: str) -> None:
        print(f"{text}\n", end="", file=sys.stderr, flush=True)  # one write, so lines stay whole

    def close(self) -> None:
        pass


class TerminalDisplay:
    """Keep the progress on the last line, and print all other output above it."""

    def __init__(self, no_color: bool) -> None:
        self.progress: RunProgress | None = None
        self.terminal = os.fdopen(
            os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors="replace"
        )
        self.console = Console(file=self.terminal, no_color=no_color or None)
        # Jobs inherit the descriptors, so their output is captured too.
        descriptors = [stream.fileno() for stream in (sys.stderr, sys.stdout) if stream.isatty()]
        self.capture = OutputCapture(descriptors, self._print, sys.stderr.encoding)
        self.live = Live(
            console=self.console,
            get_renderable=self._render,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.capture.start()

    def _render(self) -> Group:
        if (progress := self.progress) is None:
            return Group()
        with suppress(OSError):  # rich would ask the standard streams, which are now pipes
            columns, lines = os.get_terminal_size(self.terminal.fileno())
            self.console.size = ((columns or 80) - RIGHT_MARGIN, lines or 24)
        row = Table.grid(padding=(0, 1), expand=True)
        for ratio in (None, None, None, 1):
            row.add_column(no_wrap=True, ratio=ratio)
        bar_width = round(BAR_WIDTH_FRACTION * self.console.width)
        row.add_row(
            Text(format_duration(progress.elapsed_seconds), "dim"),
            ProgressBar(progress.total_count, progress.done_count, width=bar_width),
            Text(progress.format_counts()),
            Text(progress.format_steps(), "bold"),
        )
        if partial_line := self.capture.partial_line:  # such as a download's own progress bar
            return Group(row, Text(partial_line, no_wrap=True))
        return Group(row)

    def _print(self, text: str) -> None:
        self.console.print(Text.from_ansi(text), soft_wrap=True)

    def update(self, progress: RunProgress) -> None:
        self.progress = progress
        if not self.live.is_started:
            self.live.start(refresh=True)
            self.console.show_cursor()  # or it would remain hidden after a kill

    def write(self, text: str) -> None:
        self.capture.drain()
        self._print(text)

    def close(self) -> None:
        self.capture.stop()
        self.live.stop()
        self.terminal.close()


def create_display(no_color: bool) -> PlainDisplay | TerminalDisplay:
    if sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown"):
        return TerminalDisplay(no_color)
    return PlainDisplay()
