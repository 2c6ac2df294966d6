"""Count the Milky Way's destroyed and surviving dwarf galaxies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hpcmdf.errors import InputError
from hpcmdf.version import __version__ as __version__

if TYPE_CHECKING:
    from hpcmdf.api import (
        compute,
        count_satellites,
        download,
        fit_mdf,
        fit_population,
        load,
        mdf_model,
    )

__all__ = [
    "InputError",
    "compute",
    "count_satellites",
    "download",
    "fit_mdf",
    "fit_population",
    "load",
    "mdf_model",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `hpcmdf --help` and `hpcmdf status` start at once.
    if name in __all__:
        return getattr(import_module("hpcmdf.api"), name)
    raise AttributeError(f"module 'hpcmdf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
