"""Record a run's effective config, package versions, input checksums and cost."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from biomm.utils.files import StrPath, compute_sha256, write_json, write_text
from biomm.utils.logging import JobCost, read_job_costs
from biomm.utils.version import VERSION
lazy from biomm.io.download.fetch import get_source_url

RECORDED_PACKAGES = (
    "snakemake",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "numba",
    "pyarrow",
    "GEOparse",
    "pyranges",
)


def _describe_input(path: str, checksum: str | None) -> dict[str, Any]:
    target = Path(path).resolve()
    origin = path
    if Path(path).is_symlink():  # a link into the download cache, or into a mirror
        origin = get_source_url(path) or target.name
    return {
        "file": origin,
        "bytes": target.stat().st_size,
        "sha256": checksum or compute_sha256(target),
    }


def _get_versions() -> dict[str, str]:
    versions = {"biomm": VERSION, "Python": platform.python_version()}
    for name in RECORDED_PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def write_provenance(
    config_path: StrPath,
    provenance_path: StrPath,
    config: Mapping[str, Any],
    checksums: Mapping[str, str | None],
    simulated: bool,
) -> None:
    """Write provenance.json, and a runnable config.yaml with the same facts as comments.

    `checksums` has each input's SHA-256 when the run started, or None for a file that it created.
    """
    versions = _get_versions()
    inputs = [_describe_input(path, checksum) for path, checksum in checksums.items()]
    write_json(
        provenance_path,
        {"simulated": simulated, "versions": versions, "inputs": inputs, "config": config},
    )
    comments = ["The effective config. It can be run unchanged."]
    if simulated:
        comments.append("The data are simulated.")
    comments += [f"{name} {number}" for name, number in versions.items()]
    comments += [f"sha256 {record['sha256']} {record['file']!r}" for record in inputs]
    header = "".join(f"# {comment}\n" for comment in comments)
    write_text(config_path, header + yaml.safe_dump(dict(config), sort_keys=False))


def build_timing_table(log_directory: StrPath) -> pd.DataFrame:
    """Aggregate the cost of the finished jobs by step."""
    jobs = pd.DataFrame(read_job_costs(log_directory), columns=list(JobCost._fields))
    return jobs.groupby("step", as_index=False).agg(
        jobs=("seconds", "size"),
        cpu_seconds=("cpu_seconds", "sum"),
        peak_megabytes=("megabytes", "max"),
    )
