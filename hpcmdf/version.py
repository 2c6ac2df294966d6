"""The versions of hpcmdf and of the libraries that its numbers depend on."""

import platform
from contextlib import suppress

__version__ = "0.3.0"

LIBRARIES = ("numpy", "scipy", "numba", "dynesty", "astropy", "h5py", "mpi4py", "schwimmbad")


def software() -> dict[str, str]:
    """The installed versions, by package name."""
    from importlib import metadata

    versions = {"hpcmdf": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
