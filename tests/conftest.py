import pytest
from hypothesis import settings

from benchmarks import datasets

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def instances():
    """Loaders of the real data sets."""
    if not datasets.available():
        pytest.skip("needs the reference data, which is not distributed: set OPTRANK_SHARED to its folder")
    return datasets.instances()
