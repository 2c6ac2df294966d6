"""The header of the HDF5 files that Gadget and Arepo write."""

from typing import Any

CM_PER_KPC = 3.085678e21
GRAMS_PER_SUN = 1.989e33


def header_of(file: Any) -> dict[str, Any]:
    """Some versions keep the units and cosmology in Parameters, and some in Header."""
    groups = [file[name] for name in ("Parameters", "Header") if name in file]
    return {name: value for group in groups for name, value in group.attrs.items()}
