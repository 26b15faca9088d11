import os

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    os.environ["no_proxy"] = "127.0.0.1"
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the real data, which may not be redistributed: set BIOMM_DATA")
    return DATA.resolve()


def pytest_collection_modifyitems(items):
    """The workflow tests take longest, so they start first."""
    items.sort(key=lambda item: "workflow" not in item.path.parts)
