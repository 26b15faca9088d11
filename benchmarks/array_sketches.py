"""Write the sketches of probe IDs by which `biomm init` identifies an array.

Usage: python -m benchmarks.array_sketches <450K probe list> <EPIC v2 probe list>

The committed file is from biolearn_averages_450k.csv of biolearn 0.9.1 (BSD), and from the column
IlmnID of the manifest of Peters et al. (2024; CC BY 4.0) in epicv2-io 1.0.5.
"""

import sys
from pathlib import Path

import numpy as np

from biomm.data import arrays
from biomm.io.genes import read_feature_list
from biomm.utils.files import write_arrays


def main() -> None:
    steps = {
        name: np.diff(arrays.build_sketch(read_feature_list(path)), prepend=0).astype(np.uint32)
        for name, path in zip(("450k", "epic_v2"), sys.argv[1:], strict=True)
    }
    write_arrays(Path(arrays.__file__).with_name(arrays.SKETCH_FILE), compress=True, **steps)


if __name__ == "__main__":
    main()
