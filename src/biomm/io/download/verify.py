"""Verify that a file is complete data, with the expected checksum."""

import re
from pathlib import Path

from biomm.utils.errors import InputError
from biomm.utils.files import compute_sha256, open_binary

GZIP_MAGIC = b"\x1f\x8b"
HEAD_BYTE_COUNT = 1024
WEB_PAGE_PATTERN = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|head|body|!--)", re.IGNORECASE
)


def is_gzip_file(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC


def verify_file(path: Path, expected_sha256: str | None, require_gzip: bool = False) -> str:
    """Return the SHA-256 of `path`, or raise InputError if it is not the expected data."""
    with open_binary(path) as stream:
        head = stream.read(HEAD_BYTE_COUNT)
        if not head:
            raise InputError(f"{path.name} is empty.")
        if WEB_PAGE_PATTERN.match(head):
            raise InputError(f"{path.name} is a web page, not data.")
        # The decompressor checks gzip's CRC when it reaches the end.
        while stream.read(2**22):
            pass
    if require_gzip and not is_gzip_file(path):
        raise InputError(f"{path.name} is not a gzip file: it begins with {head[:60]!r}.")
    sha256 = compute_sha256(path)
    if expected_sha256 and sha256 != expected_sha256.lower():
        raise InputError(f"{path.name} has SHA-256 {sha256}, expected {expected_sha256}.")
    return sha256
