import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files."""
    if not os.environ.get("HPCMDF_DATA"):
        pytest.skip("set HPCMDF_DATA to the folder of public data")
    return Path(os.environ["HPCMDF_DATA"])
