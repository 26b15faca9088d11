"""Locate a source in the config's `mirror`, which is a directory or a base URL."""

from pathlib import Path
from urllib.parse import quote, urlsplit

from biomm.io.download.catalogue import Source
from biomm.utils.errors import InputError


def _is_url(mirror: str) -> bool:
    return urlsplit(mirror).scheme in ("http", "https")


def list_mirror_urls(source: Source, mirror: str | None) -> list[str]:
    """Return the URL of `source` on the mirror, or no URL if the mirror is not a server."""
    if mirror and _is_url(mirror):
        return [f"{mirror.rstrip('/')}/{quote(source.file)}"]
    return []


def find_mirror_file(source: Source, mirror: str | None) -> Path | None:
    """Return the file of `source` if the mirror is a directory that has it."""
    if not mirror or _is_url(mirror):
        return None
    if not Path(mirror).is_dir():
        raise InputError(f"mirror must be a directory or an http(s) URL, got {mirror!r}.")
    path = Path(mirror, source.file)
    return path if path.is_file() else None
