"""The kernel cache, and each private part of numba that the kernels rely on."""

import ast
import importlib
import inspect
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError
from numba.extending import is_jitted

import biomm.learners
from biomm.learners.kernels import cache
from biomm.learners.kernels.compile import compile_kernel

KERNEL_SOURCE = "def add_first(values):\n    return values[0] + 1\n"


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def load_kernel(tmp_path, cache_directory):
    """Return a function that runs a new dispatcher of one kernel, and returns if it was cached."""
    namespace = {"__name__": __name__}
    exec(compile(KERNEL_SOURCE, tmp_path / "example.py", "exec"), namespace)

    def run_kernel(dtype=np.float64):
        kernel = compile_kernel(namespace["add_first"])
        assert kernel(np.ones(1, dtype)) == 2
        return bool(kernel.stats.cache_hits)

    return run_kernel


def test_compile_kernel_caches_each_signature(load_kernel):
    assert [load_kernel(), load_kernel(np.int32)] == [False, False]
    assert [load_kernel(), load_kernel(np.int32)] == [True, True]


def flip_middle_bit(content):
    damaged = bytearray(content)
    damaged[len(damaged) // 2] ^= 1
    return damaged


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-50], flip_middle_bit])
def test_damaged_entry_is_recompiled_and_replaced(load_kernel, cache_directory, damage):
    load_kernel()
    (path,) = cache_directory.glob("**/*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert [load_kernel(), load_kernel()] == [False, True]


def test_unwritable_directory_falls_back_to_pycache(load_kernel, cache_directory):
    cache_directory.touch()  # unlike a permission bit, a file in the way also stops root
    assert [load_kernel(), load_kernel()] == [False, True]


def test_no_writable_directory_warns_once(load_kernel, cache_directory, tmp_path):
    cache_directory.touch()
    (tmp_path / "__pycache__").touch()
    with pytest.warns(RuntimeWarning, match="Set NUMBA_CACHE_DIR") as records:
        assert [load_kernel(), load_kernel()] == [False, False]
    assert len(records) == 1


def test_source_edit_invalidates_entries(load_kernel, tmp_path, monkeypatch):
    source_path = tmp_path / "package/nested/callee.py"
    source_path.parent.mkdir(parents=True)
    for source, is_cached in [("LIMIT = 1", False), ("LIMIT = 1", True), ("LIMIT = 2", False)]:
        source_path.write_text(source)
        monkeypatch.setattr(cache, "_SOURCE_DIGEST", cache.hash_sources(tmp_path / "package"))
        assert load_kernel() == is_cached


def test_source_digest_covers_everything_that_kernels_reference():
    modules = [
        importlib.import_module(module.name)
        for module in pkgutil.walk_packages(biomm.learners.__path__, "biomm.learners.")
    ]
    checked_count = 0
    for module in modules:
        source = inspect.getsource(module)
        assert cache.SOURCE_DIRECTORY.as_posix() in module.__file__
        external_names = {
            alias.asname or alias.name
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.ImportFrom)
            and node.module.startswith("biomm.")
            and not node.module.startswith("biomm.learners")
            for alias in node.names
        }
        for value in list(vars(module).values()):
            if is_jitted(value) and value.__module__ == module.__name__:
                assert not external_names & set(value.py_func.__code__.co_names)
                checked_count += 1
    assert checked_count > 40


def test_kernel_cannot_allocate(cache_directory):
    # With numba's runtime enabled this compiles, and loading it without a refresh would crash.
    with pytest.raises((NumbaError, RuntimeError), match="NRT"):
        compile_kernel(lambda count: np.empty(count))(1)


LOAD_SCRIPT = """
import sys
import numpy as np
from biomm.learners.kernels.memory import take_columns

print(take_columns(np.eye(2), np.arange(2))[1, 1], "numba.np.linalg" in sys.modules)
"""


def test_cached_kernel_loads_without_importing_compiler(cache_directory):
    command = [sys.executable, "-c", LOAD_SCRIPT]
    subprocess.check_output(command)
    assert subprocess.check_output(command, text=True).split() == ["1.0", "False"]
