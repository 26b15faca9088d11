"""Start-up time depends on what a process imports."""

import re
import sys

import pytest
from helpers import ROOT, run_command

# numba imports the top level of SciPy, which is light, to check its version.
HEAVY_MODULES = {"pandas", "scipy.linalg", "scipy.special", "sklearn", "matplotlib", "pyarrow"}


def list_imported_modules(path, statement=""):
    imports = re.findall(r"^from biomm\S* import (?:\([^)]*\)|.*)", (ROOT / path).read_text(), re.M)
    program = "\n".join([*imports, statement, "import sys", "print(*sys.modules)"])
    return set(run_command([sys.executable, "-c", program], ROOT).split())


@pytest.mark.parametrize(
    ("path", "statement", "forbidden"),
    [
        ("scripts/stage1.py", "import_learners(['forest', 'svm', 'logit', 'lasso'])", "pydantic"),
        ("workflow/rules/common.smk", "", "numba"),
    ],
)
def test_frequent_processes_import_no_heavy_package(path, statement, forbidden):
    assert not list_imported_modules(path, statement) & {*HEAVY_MODULES, forbidden}
