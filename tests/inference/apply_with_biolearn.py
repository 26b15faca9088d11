"""In an environment with biolearn: apply each weight table to a matrix, and write <table>.out."""

import sys
from unittest.mock import MagicMock

import pandas as pd

# biolearn imports these for its neural networks, deconvolution and plots. They take gigabytes.
UNUSED_MODULES = (
    "cvxpy matplotlib matplotlib.pyplot scipy.optimize scipy.stats seaborn sklearn.linear_model "
    "torch torch.nn torch.nn.functional"
)

if __name__ == "__main__":
    sys.modules.update({name: MagicMock() for name in UNUSED_MODULES.split()})
    from biolearn.data_library import GeoData
    from biolearn.model import LinearMethylationModel

    matrix_path, *table_paths = sys.argv[1:]
    for path in table_paths:
        data = GeoData.from_methylation_matrix(pd.read_csv(matrix_path, index_col=0))
        model = LinearMethylationModel.from_definition({"model": {"file": path}})
        model.predict(data).to_csv(f"{path}.out")
