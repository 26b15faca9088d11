"""Capture what this process and its children write to some file descriptors."""

import codecs
import os
import select
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

READ_BYTE_COUNT = 2**16


class OutputCapture:
    """Pass each complete line to `write_line`. A carriage return discards what precedes it."""

    def __init__(
        self, descriptors: Sequence[int], write_line: Callable[[str], None], encoding: str
    ) -> None:
        self.write_line = write_line
        self.originals = {descriptor: os.dup(descriptor) for descriptor in descriptors}
        self.partial_line = ""
        self.decoder = codecs.getincrementaldecoder(encoding)("replace")
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self.lock = threading.Lock()
        self.is_stopped = False
        self.thread = threading.Thread(target=self._forward_output, daemon=True)

    def start(self) -> None:
        for descriptor in self.originals:
            os.dup2(self.writer, descriptor)
        self.thread.start()

    def _forward_output(self) -> None:
        while not self.is_stopped:
            select.select([self.reader], [], [])
            # Keep reading if the terminal is gone, or the writers would block.
            with suppress(OSError):
                self.drain()

    def drain(self) -> None:
        """Pass on the lines that have been written so far."""
        with self.lock, suppress(BlockingIOError):
            while chunk := os.read(self.reader, READ_BYTE_COUNT):
                text = (self.partial_line + self.decoder.decode(chunk)).replace("\r\n", "\n")
                *lines, self.partial_line = (line.rpartition("\r")[2] for line in text.split("\n"))
                for line in lines:
                    self.write_line(line)

    def stop(self) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        for descriptor, original in self.originals.items():
            os.dup2(original, descriptor)
            os.close(original)
        self.is_stopped = True
        os.write(self.writer, b"\1")  # wakes the thread
        self.thread.join()
        self.drain()
        if rest := self.partial_line.removesuffix("\1"):
            self.write_line(rest)
        self.partial_line = ""
        os.close(self.writer)
        os.close(self.reader)
