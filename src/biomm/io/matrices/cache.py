"""Share parsed matrices between studies, by the content of their files.

An entry is a store in a directory that is named by its key. It appears by one rename, so a
concurrent or interrupted job never leaves a partial entry.
"""

import hashlib
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from biomm.io.matrices.ingest import ingest_matrix
from biomm.io.store import FEATURES_FILE, METADATA_FILE, VALUES_FILE, Store
from biomm.utils.files import (
    StrPath,
    atomic_write,
    compute_sha256,
    open_binary,
    read_json,
    write_json,
)
from biomm.utils.logging import logger

DATA_FILES = (VALUES_FILE, FEATURES_FILE)
ENTRY_FILE = "entry.json"  # the store's metadata, and the CRC of it and of the data files
CRC_BLOCK_BYTES = 2**22


def _compute_key(path: StrPath, checksum: str, sample_ids: Sequence[str], *options: object) -> str:
    """Return a digest of all that determines the store. The suffix selects the format."""
    settings = (checksum, Path(path).suffix.lower(), sorted(sample_ids), options)
    digest = hashlib.sha256(repr(settings).encode())
    io_directory = Path(__file__).parents[1]
    for directory in (io_directory, io_directory / "matrices", io_directory.parent / "utils"):
        for module in sorted(directory.glob("*.py")):
            digest.update(module.read_bytes())
    return digest.hexdigest()[:32]


def _compute_crc(directory: Path, metadata: object) -> int:
    crc = zlib.crc32(repr(metadata).encode())
    for name in DATA_FILES:
        with (directory / name).open("rb") as stream:
            while block := stream.read(CRC_BLOCK_BYTES):
                crc = zlib.crc32(block, crc)
    return crc


def _link_data_files(source: Path, destination: Path) -> None:
    """Create hard links or, where the file system has none, copies."""
    for name in DATA_FILES:
        with atomic_write(destination / name) as temporary_path:
            temporary_path.unlink(missing_ok=True)
            try:
                temporary_path.hardlink_to(source / name)
            except OSError:
                shutil.copyfile(source / name, temporary_path)


def _restore_entry(entry: Path, directory: Path, source: str) -> Store:
    content = read_json(entry / ENTRY_FILE)
    (directory / METADATA_FILE).unlink(missing_ok=True)
    _link_data_files(entry, directory)
    if _compute_crc(directory, content["metadata"]) != content["crc"]:
        raise ValueError("its CRC does not match")
    write_json(directory / METADATA_FILE, content["metadata"] | {"source": source})
    return Store(directory)


def _save_entry(store: Store, entry: Path) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial.", dir=entry.parent) as temporary_directory:
        staged = Path(temporary_directory, "entry")
        _link_data_files(store.directory, staged)
        crc = _compute_crc(staged, store.metadata)
        write_json(staged / ENTRY_FILE, {"metadata": store.metadata, "crc": crc})
        with suppress(OSError):  # a concurrent job saved the same entry first
            staged.rename(entry)


def ingest_cached(
    path: StrPath,
    directory: StrPath,
    cache_directory: StrPath,
    checksum: str | None = None,
    sample_ids: Sequence[str] = (),
    detection_p: float = 0.01,
    threads: int = 2,
    sample_pattern: str | None = None,
) -> Store:
    """Return the store that `ingest_matrix` writes, without parsing a file that is in the cache.

    Parameters
    ----------
    path, directory, sample_ids, detection_p, threads, sample_pattern
        As for `ingest_matrix`. The store's files may be hard links into the cache, so they may
        be replaced or deleted, but not modified in place.
    cache_directory : path
        Entries are kept in its subdirectory `matrices`, which may be deleted at any time.
    checksum : str, optional
        The SHA-256 of the file at `path`. By default it is computed.
    """
    if checksum is None:
        with open_binary(path):  # reports an unreadable file
            checksum = compute_sha256(path)
    key = _compute_key(path, checksum, sample_ids, float(detection_p), sample_pattern)
    entry = Path(cache_directory, "matrices", key)
    if entry.is_dir():
        try:
            store = _restore_entry(entry, Path(directory), str(path))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            logger.info("Discarding the damaged cache entry %s: %s", entry, error)
            shutil.rmtree(entry, ignore_errors=True)
        else:
            logger.info("Reused the parsed matrix in %s.", entry)
            return store
    store = ingest_matrix(
        path, directory, sample_ids, detection_p, threads, sample_pattern=sample_pattern
    )
    try:
        _save_entry(store, entry)
    except OSError as error:
        logger.info("Cannot cache the parsed matrix in %s: %s", entry.parent, error)
    return store
