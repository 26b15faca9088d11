"""The layout of the cache directory, which studies and releases share.

    <host>-<URL hash>/<file>          a verified download
    <host>-<URL hash>/<file>.json     its URL, SHA-256 and size
    <host>-<URL hash>/<file>.part     an incomplete download
    <host>-<URL hash>/<file>.resume   the state that resuming it needs
    .locks/<file>.lock

Each URL has its own directory, so that a mirror's file is never mistaken for the original.
"""

import glob
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from biomm.io.download.catalogue import Source, get_file_name
from biomm.utils.files import StrPath, read_json, write_json


class PartialState(NamedTuple):
    """What the server declared about a partial file's content. The fields are JSON keys."""

    length: int | None  # of the complete body, in bytes
    version: str | None  # a strong ETag, or else Last-Modified
    encoded: bool  # whether the body has the content encoding gzip
    spliced: bool = False  # whether only the final checksum can show that its parts belong together
    source_url: str | None = None  # the source's first URL, which identifies the source


def get_metadata_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


@dataclass(frozen=True)
class CacheEntry:
    """The files of one URL's download."""

    path: Path

    @property
    def partial_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.part")

    @property
    def state_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.resume")

    @property
    def decoded_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.decoded")

    def is_valid(self, source: Source) -> bool:
        """Return whether the entry holds a complete download that satisfies `source`."""
        if not (self.path.exists() and get_metadata_path(self.path).exists()):
            return False
        metadata = read_json(get_metadata_path(self.path))
        if metadata.get("provisional") and source.needs_data_table:
            return False
        if source.sha256 and source.sha256.lower() != metadata["sha256"]:
            return False
        return metadata["bytes"] == self.path.stat().st_size

    def commit(self, verified_path: Path, url: str, sha256: str, is_provisional: bool) -> None:
        """Move `verified_path` into the entry. An interruption at any point loses no bytes."""
        metadata = {"url": url, "sha256": sha256, "bytes": verified_path.stat().st_size}
        if is_provisional:
            metadata["provisional"] = True
        self.path.unlink(missing_ok=True)
        write_json(get_metadata_path(self.path), metadata)
        verified_path.replace(self.path)

    def count_partial_bytes(self) -> int:
        """Return the size of the partial file, or 0 if there is none to resume."""
        if self.state_path.exists() and self.partial_path.exists():
            return self.partial_path.stat().st_size
        return 0

    def read_state(self) -> PartialState:
        return PartialState(**read_json(self.state_path))

    def write_state(self, state: PartialState) -> None:
        write_json(self.state_path, state._asdict())

    def list_temporary_files(self) -> list[Path]:
        paths = (self.partial_path, self.decoded_path, self.state_path)
        return [path for path in paths if path.exists()]

    def delete_temporary_files(self) -> None:
        for path in self.list_temporary_files():
            path.unlink()


def get_entry(cache_directory: StrPath, source: Source, url: str) -> CacheEntry:
    """Return the entry in which the download of `source` from `url` is stored."""
    url_hash = hashlib.sha256(url.encode()).hexdigest()[:8]
    directory = Path(cache_directory, f"{urlsplit(url).hostname}-{url_hash}")
    if url not in source.record_urls:
        return CacheEntry(directory / source.file)
    if url.endswith(".gz"):
        return CacheEntry(directory / get_file_name(url))
    return CacheEntry(directory / source.file.removesuffix(".gz"))


def find_partial_entries(cache_directory: StrPath, source: Source) -> list[CacheEntry]:
    """Return the entries with a partial file of `source`, also from URLs no longer configured."""
    entries = []
    for state_path in sorted(Path(cache_directory).glob(f"*/{glob.escape(source.file)}.resume")):
        # Another process can finish its download between the listing and the read.
        with suppress(FileNotFoundError):
            entry = CacheEntry(state_path.with_suffix(""))
            if entry.read_state().source_url == source.urls[0]:
                entries.append(entry)
    return entries


def get_lock_path(cache_directory: StrPath, source: Source) -> Path:
    """Return the lock of every entry that `source` can use."""
    return Path(cache_directory, ".locks", f"{source.file}.lock")
