import os
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("ODEBAYES_TEST_DATA", Path(__file__).parents[2] / "shared/data"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of published problems and test suites, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs the published data in {SHARED_DATA}; ODEBAYES_TEST_DATA names another folder")
    return SHARED_DATA


@pytest.fixture(scope="session")
def published(shared_data):
    """Gives the YAML file of a published problem, from the first author's name."""
    return lambda author: min((shared_data / "petab-benchmarks").glob(f"{author}_*/*.yaml"))
