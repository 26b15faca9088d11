"""Write files atomically, and read compressed and versioned files."""

import hashlib
import json
import lzma
import os
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
lazy from isal import isal_zlib
lazy from xopen import xopen

from biomm.utils.errors import InputError

type StrPath = str | os.PathLike[str]

# Applies to stores, arrays and result tables. docs/results.md describes each version.
FORMAT_VERSION = 1


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".partial.{target.name}")
    try:
        yield temporary_path
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def open_binary(path: StrPath) -> Iterator[Any]:
    """Open a plain or compressed file, and convert read errors to InputError."""
    inflate_error: Any = isal_zlib.error  # its stub declares this class as an instance
    try:
        # Given a handle, xopen ignores the suffix, which browsers keep when they decompress.
        with Path(path).open("rb") as file, xopen(file, "rb", threads=0) as stream:
            yield stream
    except (EOFError, OSError, zlib.error, inflate_error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(
            f"Cannot read {path}: it is missing, truncated or corrupt ({error})."
        ) from error


def compute_sha256(path: StrPath) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _check_format_version(version: Any, path: StrPath, max_version: int = FORMAT_VERSION) -> None:
    if version not in range(FORMAT_VERSION, max_version + 1):
        raise InputError(
            f"{path} has format {version}, and this version of biomm reads format "
            f"{max_version}. Update biomm."
        )


def write_text(path: StrPath, text: str) -> None:
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_json(path: StrPath, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT_VERSION, **content}, indent=1) + "\n")


def read_json(path: StrPath) -> dict[str, Any]:
    content = json.loads(Path(path).read_bytes())
    _check_format_version(content.pop("format", None), path)
    return content


def write_arrays(path: StrPath, compress: bool = False, **arrays: Any) -> None:
    """An entry `format` of `arrays` replaces FORMAT_VERSION."""
    save_archive = np.savez_compressed if compress else np.savez
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as stream:
        save_archive(stream, **{"format": FORMAT_VERSION, **arrays})


def read_arrays(path: StrPath, max_version: int = FORMAT_VERSION) -> dict[str, np.ndarray]:
    with np.load(path) as archive:
        _check_format_version(archive.get("format"), path, max_version)
        return {name: archive[name] for name in archive if name != "format"}
