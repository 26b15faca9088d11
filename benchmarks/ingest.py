"""Compare the time and memory of ingest and pandas.read_csv on a matrix file."""

import argparse
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.common import run_measured

READER_SCRIPTS = {
    "biomm": "from biomm.io.matrices.ingest import ingest_matrix; ingest_matrix(*sys.argv[1:])",
    "pandas.read_csv": "import pandas; pandas.read_csv(sys.argv[1], index_col=0)",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", help="such as a file of betas from benchmarks.twin")
    matrix_path = parser.parse_args().matrix
    for name, script in READER_SCRIPTS.items():
        with TemporaryDirectory() as store_directory:
            command = [sys.executable, "-c", f"import sys; {script}", matrix_path, store_directory]
            start_time = time.perf_counter()
            cpu_seconds, megabytes = run_measured(command)
            wall_seconds = time.perf_counter() - start_time
        print(f"{name}: {wall_seconds:.1f} s, {cpu_seconds:.1f} CPU s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
