"""Every kind of footprint is held in one form: ranges of HEALPix pixels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_SKY_AREA = 4 * np.pi * np.degrees(1) ** 2


@dataclass(frozen=True, eq=False)
class Footprint:
    """The pixels of a HEALPix grid that a survey covers."""

    edges: np.ndarray
    """In increasing order, the first pixel of each covered range and the first one after it."""
    nside: int
    order: str
    """How the pixels are numbered: "ring" or "nested"."""
    galactic: bool
    """Whether the grid is in Galactic coordinates. Otherwise it is in ICRS."""
    from_map: bool = True

    @classmethod
    def of_moc(cls, moc: Any, galactic: bool) -> Self:
        edges = moc.to_depth29_ranges.ravel().astype(np.int64) >> 2 * (29 - int(moc.max_order))
        return cls(edges, 2 ** int(moc.max_order), "nested", galactic, from_map=False)

    @property
    def sky_fraction(self) -> float:
        return int(np.sum(self.edges[1::2] - self.edges[::2])) / (12 * self.nside**2)

    @property
    def area(self) -> float:
        """In square degrees."""
        return self.sky_fraction * _SKY_AREA

    def covers(self, directions: np.ndarray) -> np.ndarray:
        """Return whether each ICRS unit vector, with x, y and z on the last axis, is covered."""
        from astropy.coordinates import SkyCoord
        from astropy_healpix import HEALPix

        xyz = directions.reshape(-1, 3).T.astype(float)
        if self.galactic:
            axes = SkyCoord(*np.eye(3), representation_type="cartesian")
            xyz = axes.galactic.cartesian.xyz.value @ xyz
        pixels = HEALPix(self.nside, self.order).xyz_to_healpix(*xyz)
        edges_passed = np.searchsorted(self.edges, pixels, side="right")
        return (edges_passed % 2 == 1).reshape(directions.shape[:-1])
