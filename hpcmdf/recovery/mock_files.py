"""Keep a suite of mock haloes on disk."""

from pathlib import Path
from typing import Any

from hpcmdf.core.settings import validate
from hpcmdf.errors import InputError
from hpcmdf.recovery.mocks.snapshots import write_mock_halo
from hpcmdf.recovery.mocks.suite import MockSuite


def write_mock_suite(folder: str | Path, **settings: Any) -> None:
    """Write mock haloes in Auriga's layout, for `auriga: {folder: ...}` or another program.

    Parameters
    ----------
    folder : str or Path
        Where to write them. It must hold no haloes yet.
    **settings
        The keys of a config's `mocks:`, such as `haloes` and `particles`.
    """
    suite = validate(MockSuite, settings)
    if any(Path(folder).glob("halo_*")):
        raise InputError(f"{folder} already holds haloes. Choose another folder, or empty it.")
    for halo in suite.sources():
        write_mock_halo(Path(folder), halo.name, halo.recipe, halo.history)
