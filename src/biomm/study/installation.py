"""Locate and identify the installed code."""

import hashlib
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def get_workflow_root() -> Path:
    """Return the parent of workflow/, scripts/ and profiles/: in a wheel, or else the checkout."""
    bundled = PACKAGE_DIRECTORY / "bundled"
    return bundled if bundled.is_dir() else PACKAGE_DIRECTORY.parents[1]


def compute_code_digest() -> str:
    """Return a digest of the library and the scripts, which changes with any upgrade."""
    digest = hashlib.sha256()
    directories = [
        *(path for path in PACKAGE_DIRECTORY.iterdir() if path.is_dir() and path.name != "bundled"),
        get_workflow_root() / "scripts",
    ]
    paths = [PACKAGE_DIRECTORY / "__init__.py"]
    for directory in directories:
        paths += directory.rglob("*.*")
    for path in sorted(paths):
        if "__pycache__" not in path.parts and not path.name.startswith("."):
            digest.update(path.read_bytes())
    return digest.hexdigest()
