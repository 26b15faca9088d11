"""Decode the text files that users supply: UTF-8, UTF-16 or Windows-1252."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
from charset_normalizer import CharsetMatch, from_bytes

from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, open_binary

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ENCODING_SAMPLE_BYTES = 2**20


def decode_bytes(content: bytes, path: StrPath) -> CharsetMatch:
    """Decode `content`, which was read from `path`. `str()` of the result is the text."""
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # Valid UTF-8 also decodes as Windows-1252, which may rank higher for a symbol among numbers.
    match = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    if match is None:
        raise InputError(f"{path} is not a table in a supported text encoding. Save it as UTF-8.")
    return match


def convert_to_utf8(lines: bytes, path: StrPath) -> bytes:
    """Convert complete `lines` of a stream from `open_lines` to UTF-8 without a byte order mark."""
    return lines if lines.isascii() else str(decode_bytes(lines, path)).encode()


@contextmanager
def open_lines(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a text file that is too large to decode at once, as bytes that newlines delimit.

    The start of a file reveals UTF-16, but not whether a later accent is UTF-8 or Windows-1252.
    So each block of lines must pass through `convert_to_utf8`.
    """
    with open_binary(path) as stream:
        head = stream.read(ENCODING_SAMPLE_BYTES)
    if len(head) == ENCODING_SAMPLE_BYTES:
        # An even offset next to a newline splits no UTF-8 or UTF-16 character.
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2] or head
    encoding = decode_bytes(head, path).encoding
    with open_binary(path) as stream:
        if encoding != "utf_16":
            yield stream
            return
        try:
            yield io.BufferedReader(
                pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")
            )
        except UnicodeError as error:
            raise InputError(f"{path} is truncated or corrupt ({error}).") from error


class _Utf8Reader(io.RawIOBase):
    def __init__(self, stream: IO[bytes], path: StrPath) -> None:
        self.stream = stream
        self.path = path
        self.block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if byte_count := self.block.readinto(buffer):
            return byte_count
        lines = self.stream.read(ENCODING_SAMPLE_BYTES) + self.stream.readline()
        self.block = io.BytesIO(convert_to_utf8(lines, self.path))
        return self.block.readinto(buffer)


@contextmanager
def open_text(path: StrPath) -> Iterator[IO[str]]:
    """Open a plain or compressed text file for reading by lines."""
    with open_lines(path) as stream:
        yield io.TextIOWrapper(io.BufferedReader(_Utf8Reader(stream, path)), "utf-8")
