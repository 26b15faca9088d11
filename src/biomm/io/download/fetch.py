"""Obtain a source's file from a mirror, the cache or one of its URLs."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from biomm.io.download.cache import (
    CacheEntry,
    find_partial_entries,
    get_entry,
    get_lock_path,
    get_metadata_path,
)
from biomm.io.download.catalogue import Source
from biomm.io.download.config import RetryPolicy
from biomm.io.download.errors import NotFoundError
from biomm.io.download.mirror import find_mirror_file, list_mirror_urls
from biomm.io.download.retry import Clock, RetryScheduler
from biomm.io.download.transfer import Transfer
from biomm.io.download.verify import verify_file
from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, atomic_write, read_json


class _SourceFetcher:
    """The cache entries and URLs of one source."""

    def __init__(self, source: Source, cache_directory: StrPath, mirror: str | None) -> None:
        self.source = source
        self.cache_directory = cache_directory
        self.mirror_urls = list_mirror_urls(source, mirror)
        self.origin_urls = [*source.urls, *source.record_urls]
        self.lock_path = get_lock_path(cache_directory, source)

    def find_cached_file(self, urls: Iterable[str]) -> Path | None:
        entries = map(self._get_entry, urls)
        return next((entry.path for entry in entries if entry.is_valid(self.source)), None)

    def download_file(self, scheduler: RetryScheduler) -> Path:
        """Try the mirror, the cache, the source's URLs and then its record URLs."""
        timeout = scheduler.policy.timeout
        origin_urls = [url for url in self.source.urls if url not in self.mirror_urls]
        path = (
            self.find_cached_file(self.mirror_urls)
            or scheduler.run_transfers(self._build_transfers(self.mirror_urls, timeout))
            or self.find_cached_file(self.origin_urls)
            or scheduler.run_transfers(self._build_transfers(origin_urls, timeout))
            or scheduler.run_transfers(self._build_record_transfers(scheduler))
        )
        if path:
            return path
        failures = "".join(f"\n  {url}: {error}" for url, error in scheduler.errors.items())
        if byte_count := max(entry.count_partial_bytes() for entry in self._list_entries()):
            advice = f"Rerun to resume the download at byte {byte_count:,}"
        else:
            advice = "Check that the file name and accession are correct and public"
        raise InputError(
            f"Cannot download {self.source.file}.{failures}\n"
            f"{advice}, or put the file in a directory and set `mirror` to it."
        )

    def delete_partial_files(self) -> None:
        """Delete the source's partial files, unless they are locked or read-only."""
        entries = [*self._list_entries(), *map(self._get_entry, self.source.record_urls)]
        if any(entry.list_temporary_files() for entry in entries):
            with suppress(OSError), FileLock(self.lock_path, blocking=False):
                for entry in entries:
                    entry.delete_temporary_files()

    def _get_entry(self, url: str) -> CacheEntry:
        return get_entry(self.cache_directory, self.source, url)

    def _list_entries(self) -> list[CacheEntry]:
        """Return every entry that can hold a part of the source's own file."""
        entries = map(self._get_entry, [*self.mirror_urls, *self.source.urls])
        partial_entries = find_partial_entries(self.cache_directory, self.source)
        return list(dict.fromkeys([*entries, *partial_entries]))

    def _build_transfers(self, urls: Iterable[str], timeout: float) -> list[Transfer]:
        entries = self._list_entries()
        transfers = []
        for url in dict.fromkeys(urls):
            entry = self._get_entry(url)
            alternative_entries = tuple(other for other in entries if other != entry)
            transfers.append(Transfer(self.source, url, entry, alternative_entries, timeout))
        return transfers

    def _build_record_transfers(self, scheduler: RetryScheduler) -> list[Transfer]:
        """Return the transfers of the sample records, if they can replace the series matrix."""
        source = self.source
        may_exist = not all(isinstance(scheduler.errors[url], NotFoundError) for url in source.urls)
        if source.sha256 or (may_exist and source.needs_data_table):
            return []
        return [
            Transfer(
                source,
                url,
                self._get_entry(url),
                alternative_entries=(),
                timeout=scheduler.policy.timeout,
                is_provisional=may_exist,
            )
            for url in source.record_urls
        ]


def fetch_source(
    source: Source,
    cache_directory: StrPath,
    mirror: str | None,
    retry_policy: RetryPolicy,
    clock: Clock = time,
) -> Path:
    """Return the path of the verified file of `source`, downloading it if necessary.

    Parameters
    ----------
    source : Source
    cache_directory : path
        Holds complete and partial downloads. Concurrent processes can share it.
    mirror : str or None
        A directory or base URL that takes precedence over the source's URLs.
    retry_policy : RetryPolicy
    clock : Clock, default=time
        Measures and performs the delays between attempts.

    Raises
    ------
    InputError
        If no URL yields the file. The message gives each URL's last error.
    """
    fetcher = _SourceFetcher(source, cache_directory, mirror)
    if path := find_mirror_file(source, mirror):
        verify_file(path, source.sha256)
    else:
        # A cache hit takes no lock, so that a read-only cache works.
        path = fetcher.find_cached_file(fetcher.mirror_urls or fetcher.origin_urls)
    if path is None:
        try:
            with FileLock(fetcher.lock_path):
                path = fetcher.download_file(RetryScheduler(retry_policy, clock))
        except OSError as error:
            raise InputError(
                f"Cannot write {source.file} to {cache_directory}: {error}. Free disk space, or "
                "set `resources` to a writable directory."
            ) from error
    fetcher.delete_partial_files()
    return path


def link_download(link_path: StrPath, target: Path) -> None:
    """Link a job's output to `target`, because Snakemake deletes the outputs of a failed job."""
    with atomic_write(link_path) as temporary_path:
        temporary_path.unlink(missing_ok=True)
        temporary_path.symlink_to(
            os.path.relpath(target.resolve(), temporary_path.parent.resolve())
        )


def get_source_url(path: StrPath) -> str | None:
    """Return the URL from which the file linked at `path` came, or None if it is no download."""
    metadata_path = get_metadata_path(Path(path).resolve())
    if Path(path).is_symlink() and metadata_path.exists():
        return read_json(metadata_path)["url"]
    return None
