import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `wisdm-dataset/` and `capture24/annotation-label-dictionary.csv`."""
    folder = os.environ.get("WRISTLAB_TEST_DATA")
    if not folder:
        pytest.skip("needs the real recordings: set WRISTLAB_TEST_DATA (see docs/architecture.md)")
    return Path(folder).resolve()
