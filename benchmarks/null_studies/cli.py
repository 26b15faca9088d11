"""Run null studies and studies with a planted effect, and print the rates of claims."""

import argparse
import csv
import os
import time
from collections.abc import Sequence
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from scipy import stats

from benchmarks.common import ONE_THREAD
from benchmarks.null_studies.designs import DESIGNS
from benchmarks.null_studies.replicate import METHOD_SETTINGS, Claims, Replicate, run_replicate

NULLS_PER_PLANTED = 4
COLUMNS = [*Replicate._fields, *Claims._fields, "cpu_seconds"]


def list_replicates(designs: Sequence[str], method: str, null_count: int) -> list[Replicate]:
    """Interleave the designs, so that an interrupted run has covered each of them."""
    replicates = []
    for seed in range(null_count):
        replicates += [Replicate(design, method, False, seed) for design in designs]
        if seed % NULLS_PER_PLANTED == 0:
            replicates += [Replicate(design, method, True, seed) for design in designs]
    return replicates


def compute_row(replicate: Replicate) -> list[object]:
    start = time.process_time()
    claims = run_replicate(replicate)
    return [*replicate, *claims, round(time.process_time() - start, 3)]


def append_missing_rows(path: Path, replicates: Sequence[Replicate], job_count: int) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\t".join(COLUMNS) + "\n")
    finished = set(pd.read_table(path)[list(Replicate._fields)].itertuples(index=False))
    missing = [replicate for replicate in replicates if replicate not in finished]
    if not missing:
        return
    os.environ.update(ONE_THREAD)  # the workers read it when they import NumPy
    with path.open("a", buffering=1) as file, get_context("spawn").Pool(job_count) as pool:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerows(pool.imap_unordered(compute_row, missing))


def format_rate(outcomes: pd.Series) -> str:
    """Format a percentage with its 95% Wilson interval."""
    outcomes = outcomes.dropna()
    if outcomes.empty:
        return ""
    test = stats.binomtest(int(outcomes.sum()), len(outcomes))
    low, high = test.proportion_ci(method="wilson")
    return f"{test.statistic:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def format_table(rows: pd.DataFrame, designs: Sequence[str]) -> str:
    header = ["Design", "Null, planted studies", "False claims", "Any family p ≤ 0.05", "Power"]
    lines = [header, ["---"] * len(header)]
    for design in designs:
        null = rows[(rows["design"] == design) & ~rows["is_planted"]]
        planted = rows[(rows["design"] == design) & rows["is_planted"]]
        rates = map(format_rate, [null["claimed"], null["enriched"], planted["claimed"]])
        lines.append([f"`{design}`", f"{len(null)}, {len(planted)}", *rates])
    return "\n".join(f"| {' | '.join(fields)} |" for fields in lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.null_studies", description=__doc__)
    parser.add_argument("designs", nargs="*", choices=DESIGNS, help="by default, all")
    parser.add_argument(
        "--replicates",
        type=int,
        default=200,
        help=f"null studies a design, plus a planted one for every {NULLS_PER_PLANTED}; "
        "0 only prints the table",
    )
    parser.add_argument("--method", choices=METHOD_SETTINGS, default="cheap")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("results/null_studies.tsv"),
        help="its replicates are not run again, so delete it after changing the code",
    )
    arguments = parser.parse_args()
    designs = arguments.designs or list(DESIGNS)
    replicates = list_replicates(designs, arguments.method, arguments.replicates)
    append_missing_rows(arguments.output, replicates, arguments.jobs)
    rows = pd.read_table(arguments.output, dtype={"is_planted": bool})
    rows = rows[(rows["method"] == arguments.method) & rows["design"].isin(designs)]
    print(format_table(rows, designs))
    print(f"\n{rows['cpu_seconds'].sum() / 60:.1f} CPU minutes")
