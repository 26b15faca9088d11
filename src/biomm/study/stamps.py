"""Rerun a job when its settings, its input files' content or the code change.

Snakemake compares modification times, and records parameters in .snakemake/, which may be lost.
So each job also depends on an empty stamp file that is named by a digest of those three. A new
digest means a new file, which is newer than the job's outputs.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from biomm.study.installation import compute_code_digest
from biomm.utils.files import compute_sha256, write_text


def _compute_digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


class Stamps:
    def __init__(self, directory: str) -> None:
        self.directory = Path(directory)
        self.code_digest = compute_code_digest()
        self.stamps: set[Path] = set()
        self.is_running = False

    def get_checksum(self, path: str) -> str:
        """Return the file's SHA-256, cached by its status change time, which no copy preserves."""
        status = Path(path).stat()
        key = _compute_digest(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        cache_path = self.directory / "checksums" / _compute_digest(path) / key
        if not cache_path.exists():
            write_text(cache_path, compute_sha256(path))
        return cache_path.read_text()

    def create_stamp(self, job_name: str, settings: object, paths: Iterable[str] = ()) -> str:
        """Return the stamp of `settings`, by their repr, and of the content of `paths`."""
        digest = _compute_digest(self.code_digest, settings, list(map(self.get_checksum, paths)))
        stamp = self.directory / "jobs" / job_name / digest
        if stamp not in self.stamps:
            self.stamps.add(stamp)
            if not stamp.exists():
                write_text(stamp, "")
            if self.is_running:
                self._delete_superseded(stamp)
        return str(stamp)

    def start_run(self) -> None:
        """Delete superseded stamps, so that returning to earlier settings reruns too.

        A dry run does not call this, and so invalidates nothing.
        """
        self.is_running = True
        for stamp in self.stamps:
            self._delete_superseded(stamp)

    @staticmethod
    def _delete_superseded(stamp: Path) -> None:
        for other in stamp.parent.iterdir():
            if other != stamp:
                other.unlink(missing_ok=True)
