"""Make one attempt at a URL: resume a partial file if that is safe, then verify the result."""

import re
import shutil
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

import requests
from isal import isal_zlib
from tqdm import tqdm

from biomm.io.download.cache import CacheEntry, PartialState
from biomm.io.download.catalogue import Source
from biomm.io.download.client import open_response, read_head
from biomm.io.download.errors import (
    CannotResumeError,
    CorruptContentError,
    DownloadError,
    TransientError,
)
from biomm.io.download.verify import GZIP_MAGIC, is_gzip_file, verify_file
from biomm.utils.errors import InputError
from biomm.utils.files import open_binary
from biomm.utils.logging import logger

CHUNK_BYTE_COUNT = 2**20
# A larger file that fails verification is not downloaded again from the same URL.
MAX_RETRIED_BYTE_COUNT = 2**24


@lru_cache
def _is_unfinished_gzip_member(path: Path, byte_count: int, modified_ns: int) -> bool:
    """Return whether `path` is a proper prefix of one gzip member, whose CRC then covers it all.

    `byte_count` and `modified_ns` are part of the cache key only.
    """
    decompressor = isal_zlib.decompressobj(wbits=31)
    with path.open("rb") as stream:
        try:
            while not decompressor.eof and (chunk := stream.read(2**16)):
                decompressor.decompress(chunk)
        except isal_zlib.error:  # type: ignore[misc]
            return False
    return not decompressor.eof


def _parse_response(response: requests.Response) -> tuple[int, PartialState]:
    """Return the offset at which the body starts, and the description of the complete content."""
    headers = response.headers
    start = 0
    length = headers.get("Content-Length", "")
    if response.status_code == HTTPStatus.PARTIAL_CONTENT:
        content_range = headers.get("Content-Range", "")
        match = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", content_range)
        if not match:
            raise TransientError(f"HTTP 206 with the invalid Content-Range {content_range!r}")
        start = int(match[1])
        length = match[2]
    etag = headers.get("ETag")
    return start, PartialState(
        length=int(length) if length.isdecimal() else None,
        version=etag if etag and not etag.startswith("W/") else headers.get("Last-Modified"),
        encoded="gzip" in headers.get("Content-Encoding", ""),
    )


@dataclass(frozen=True)
class Transfer:
    """The download of `source` from `url` into `entry`."""

    source: Source
    url: str
    entry: CacheEntry
    alternative_entries: tuple[CacheEntry, ...]  # of other URLs that should have the same content
    timeout: float
    is_provisional: bool = False  # records that replace a temporarily unavailable series matrix

    def attempt_download(self, allow_restart: bool = True) -> Path:
        """Return the path of the verified file. A failure leaves the received bytes in the cache.

        Without `allow_restart`, raise CannotResumeError instead of starting from byte 0.
        """
        byte_count = self.entry.count_partial_bytes()
        if not byte_count or byte_count != self.entry.read_state().length:
            self._receive_content(allow_restart)
        state = self.entry.read_state()
        try:
            path = self._decode_content() if state.encoded else self.entry.partial_path
            sha256 = verify_file(path, self.source.sha256, require_gzip=self._expects_gzip)
        except InputError as error:
            is_small = self.entry.count_partial_bytes() < MAX_RETRIED_BYTE_COUNT
            self.entry.delete_temporary_files()
            error_type = CorruptContentError if is_small or state.spliced else DownloadError
            raise error_type(str(error)) from error
        self.entry.commit(path, self.url, sha256, self.is_provisional)
        return self.entry.path

    @property
    def _expects_gzip(self) -> bool:
        return self.entry.path.suffix == ".gz"

    def _receive_content(self, allow_restart: bool) -> None:
        """Resume the longest partial file that the server's content matches, or else restart."""
        entries = [self.entry, *self.alternative_entries]
        for entry in sorted(entries, key=CacheEntry.count_partial_bytes, reverse=True):
            byte_count = entry.count_partial_bytes()
            if not byte_count:
                break
            with open_response(self.url, self.timeout, f"{byte_count}-") as response:
                if response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
                    continue
                start, state = _parse_response(response)
                if start == 0:
                    self._restart_download(response, allow_restart)
                    return
                if start == byte_count and self._adopt_partial_file(entry, state):
                    self._write_body(response, start)
                    return
        with open_response(self.url, self.timeout) as response:
            self._restart_download(response, allow_restart)

    def _is_same_version(self, entry: CacheEntry, state: PartialState) -> bool:
        """Return whether the validator in `state` is that of the partial file of `entry`."""
        # A validator is meaningful only for the URL that sent it.
        if entry != self.entry or not entry.count_partial_bytes() or state.version is None:
            return False
        return entry.read_state()._replace(source_url=None) == state

    def _can_verify_splice(self, entry: CacheEntry, state: PartialState) -> bool:
        """Return whether the content may match `entry`, and a checksum would detect a mismatch."""
        previous = entry.read_state()
        lengths = {previous.length, state.length} - {None}
        if len(lengths) > 1 or previous.encoded != state.encoded:
            return False
        if self.source.sha256:
            return True
        status = entry.partial_path.stat()
        return _is_unfinished_gzip_member(entry.partial_path, status.st_size, status.st_mtime_ns)

    def _adopt_partial_file(self, entry: CacheEntry, state: PartialState) -> bool:
        """Make the partial file of `entry` this URL's if that is safe, and return whether it is."""
        if self._is_same_version(entry, state):
            return True
        if not self._can_verify_splice(entry, state):
            return False
        self.entry.write_state(state._replace(spliced=True, source_url=self.source.urls[0]))
        if entry != self.entry:
            entry.partial_path.replace(self.entry.partial_path)
            entry.delete_temporary_files()
            byte_count = self.entry.count_partial_bytes()
            logger.info("%s: resuming at byte %d from %s", self.source.file, byte_count, self.url)
        return True

    def _restart_download(self, response: requests.Response, allow_restart: bool) -> None:
        # The checks come first, so that an error page does not overwrite the partial file.
        start, state = _parse_response(response)
        if start:
            raise TransientError(f"the response starts at byte {start:,}, expected 0")
        head = read_head(response)
        if not head:
            raise TransientError("the response is empty")
        if self._expects_gzip and not head.startswith(GZIP_MAGIC):
            raise TransientError(f"not a gzip file: it begins with {head[:60]!r}")
        if not allow_restart:
            raise CannotResumeError("cannot resume the partial file of another URL")
        # The same version is overwritten in place, so that a second interruption loses nothing.
        if not self._is_same_version(self.entry, state):
            self.entry.delete_temporary_files()
            self.entry.write_state(state._replace(source_url=self.source.urls[0]))
            self.entry.partial_path.touch()
        self._write_body(response, start, head)

    def _write_body(self, response: requests.Response, start: int, head: bytes = b"") -> None:
        """Write `head` and the unread rest of the body to the partial file, at offset `start`."""
        length = self.entry.read_state().length
        progress = tqdm(
            desc=self.source.file,
            total=length,
            initial=start,
            unit="B",
            unit_scale=True,
            mininterval=2,
            delay=1,
        )
        with progress, self.entry.partial_path.open("r+b") as stream:
            stream.seek(start)
            progress.update(stream.write(head))
            while chunk := response.raw.read1(CHUNK_BYTE_COUNT, decode_content=False):
                progress.update(stream.write(chunk))
        byte_count = self.entry.count_partial_bytes()
        if length not in (None, byte_count):
            raise TransientError(f"truncated: received {byte_count:,} of {length:,} bytes")

    def _decode_content(self) -> Path:
        """Return the path of the content without its content encoding."""
        entry = self.entry
        with open_binary(entry.partial_path) as encoded, entry.decoded_path.open("wb") as decoded:
            shutil.copyfileobj(encoded, decoded)
        # Some servers declare a gzip file's own compression as its encoding.
        if self._expects_gzip and not is_gzip_file(entry.decoded_path):
            return entry.partial_path
        return entry.decoded_path
