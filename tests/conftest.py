import os
import signal
from pathlib import Path

import pytest

# Under nohup, the commands that tests start would inherit the ignoring of SIGHUP. They do not
# inherit a handler.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files."""
    if not os.environ.get("HPCMDF_DATA"):
        pytest.skip("set HPCMDF_DATA to the folder of public data")
    return Path(os.environ["HPCMDF_DATA"])
