"""The disk cache of compiled kernels: one checksummed file for each signature and processor.

numba's own cache ignores edits to the functions that a kernel calls, executes damaged files, and
imports the compiler before it loads anything, which is a third of a job's start-up. This one
serializes with the private `CompileResult._reduce` and `CompileResult._rebuild`.
"""

import hashlib
import os
import pickle
import sys
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

SOURCE_DIRECTORY = Path(__file__).parents[1]  # everything that is compiled into a kernel
CHECKSUM_BYTE_COUNT = hashlib.sha256().digest_size


def hash_sources(directory: Path) -> str:
    """Return a digest of all Python files under `directory`."""
    digest = hashlib.sha256()
    for path in sorted(directory.glob("**/*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


_SOURCE_DIGEST = hash_sources(SOURCE_DIRECTORY)


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@cache
def _warn_unwritable(directory: Path) -> None:
    warnings.warn(
        f"Cannot write to the kernel cache {directory}, so every process recompiles its kernels. "
        "Set NUMBA_CACHE_DIR to a writable directory.",
        RuntimeWarning,
        stacklevel=1,
    )


class KernelCache(NullCache):
    """The cache of one kernel. A missing, unreadable or damaged entry is a cache miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _get_paths(self, signature: Any, codegen: Any) -> list[Path]:
        """Return the entry's path in the user's cache directory, then beside the bytecode."""
        function = self._function
        versions = (sys.version, numba.__version__, llvmlite.__version__)
        key = repr((function.__module__, signature, codegen.magic_tuple(), versions))
        name = f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.bin"
        roots = (
            os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("biomm"),
            Path(function.__code__.co_filename).with_name("__pycache__"),
        )
        return [Path(root, "kernels", _SOURCE_DIGEST, name) for root in roots]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._get_paths(signature, context.codegen()):
            try:
                content = path.read_bytes()
            except OSError:
                continue
            payload = content[CHECKSUM_BYTE_COUNT:]
            if hashlib.sha256(payload).digest() == content[:CHECKSUM_BYTE_COUNT]:
                # Kernels call none of numba's runtime, so `context` needs no refresh.
                return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        payload = dumps(result._reduce())
        paths = self._get_paths(signature, result.codegen)
        for path in paths:
            with suppress(OSError):
                _write_atomically(path, hashlib.sha256(payload).digest() + payload)
                return
        _warn_unwritable(paths[0].parent)
