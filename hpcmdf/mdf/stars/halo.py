"""Selects halo stars by their orbits, as in section 3.2 of Deason et al. (2023).

`HaloSelection` is the `halo` key of a table of stars, and `reading` applies it to each chunk.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from hpcmdf.core.settings import KmPerSecond, Kpc, Settings
from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io.tables import Tally, numbers, require

_NEAREST_TYPICAL_KPC, _FARTHEST_TYPICAL_KPC = 0.05, 200
"""A median distance outside these two limits suggests that the column is in another unit."""
_MISSING = 999
"""Positions and motions this large are markers, such as -9999, which would pass for retrograde."""


class HaloSelection(Settings):
    """Cuts that keep nearby retrograde stars that lie away from the disc.

    `halo: {}` makes the cuts of Deason et al. (2023). Column names default to those of the Gaia
    archive. A column that states its unit is converted.
    """

    ra: str = "ra"
    """Column of right ascension (ICRS), in degrees."""
    dec: str = "dec"
    """Column of declination, in degrees."""
    pmra: str = "pmra"
    """Column of proper motion in right ascension, times cos(dec), in mas/yr."""
    pmdec: str = "pmdec"
    """Column of proper motion in declination, in mas/yr."""
    radial_velocity: str = "radial_velocity"
    """Column of heliocentric radial velocity, in km/s."""
    parallax: str = "parallax"
    """Column of parallax, in mas."""
    parallax_error: str = "parallax_error"
    """Column of the parallax's error, in mas."""
    distance: str | None = "r_med_photogeo"
    """Column of distance from the Sun, by default Bailer-Jones's. `null` takes 1 / parallax."""
    distance_unit: Literal["pc", "kpc"] = "pc"
    """The unit of that column, unless it states its own."""
    logg: str = "logg"
    """Column of log g. It is read only if `min_logg` or `max_logg` is set."""
    max_parallax_error: float | None = Field(0.5, gt=0)
    """Keep stars whose parallax's error is below this share of it. `null` needs no parallax."""
    max_distance: Kpc | None = Field(10.0, gt=0)
    """Keep stars nearer than this to the Sun, in kpc."""
    max_radius: Kpc | None = Field(None, gt=0)
    """Keep stars nearer than this to the Galactic centre, in kpc."""
    min_height: Kpc | None = Field(1.0, ge=0)
    """Keep stars further than this from the Galactic plane, in kpc."""
    max_v_phi: KmPerSecond | None = -50.0
    """Keep stars that rotate more slowly than this, in km/s. The disc is at about +230."""
    min_logg: float | None = None
    """Keep stars with log g above this: the paper's dwarf stars are above 3.5."""
    max_logg: float | None = None
    """Keep stars with log g below this: the paper's giants are below 3.5."""

    @property
    def columns(self) -> list[str]:
        """The columns that its cuts need."""
        names = [self.ra, self.dec, self.distance or self.parallax]
        if self.max_v_phi is not None:
            names += [self.pmra, self.pmdec, self.radial_velocity]
        if self.max_parallax_error is not None:
            names += [self.parallax, self.parallax_error]
        if self.min_logg is not None or self.max_logg is not None:
            names.append(self.logg)
        return names


def select_halo(halo: HaloSelection, chunk: Table, keep: np.ndarray, tally: Tally) -> np.ndarray:
    """Return the rows of `keep` that pass every cut."""
    if halo.max_parallax_error is not None:
        parallax = numbers(chunk, halo.parallax, keep, "mas")
        error = numbers(chunk, halo.parallax_error, keep, "mas")
        good = (error >= 0) & (error < halo.max_parallax_error * parallax)
        keep = tally.cut(keep, good, f"parallax error not < {halo.max_parallax_error:g} parallax")
    distance = _distances(halo, chunk, keep)
    keep = tally.require(keep, (distance > 0) & np.isfinite(distance), "distance")
    keep = tally.limit(keep, "distance", distance, "<", halo.max_distance, "kpc")
    position = _sky_positions(halo, chunk, keep)
    keep = tally.require(keep, np.isfinite(position.sum(axis=0)), "position")
    motion = np.zeros((3, len(chunk)))
    if halo.max_v_phi is not None:
        motion = _motions(halo, chunk, keep)
        keep = tally.require(keep, np.isfinite(motion.sum(axis=0)), "proper motion or velocity")
    radius, height, v_phi = orbits = np.full((3, len(chunk)), np.nan)
    if keep.any():
        orbits[:, keep] = _galactocentric(position[:, keep], distance[keep], motion[:, keep])
    keep = tally.limit(keep, "radius", radius, "<", halo.max_radius, "kpc")
    keep = tally.limit(keep, "|z|", np.abs(height), ">", halo.min_height, "kpc")
    keep = tally.limit(keep, "v_phi", v_phi, "<", halo.max_v_phi, "km/s")
    if halo.min_logg is not None or halo.max_logg is not None:
        logg = numbers(chunk, halo.logg, keep)
        keep = tally.require(keep, np.abs(logg) < 9, "log g")  # Any more is a marker.
        keep = tally.limit(keep, "log g", logg, ">", halo.min_logg)
        keep = tally.limit(keep, "log g", logg, "<", halo.max_logg)
    return keep


def _distances(halo: HaloSelection, chunk: Table, keep: np.ndarray) -> np.ndarray:
    """Return the distances from the Sun, in kpc."""
    if halo.distance is None:
        with np.errstate(divide="ignore"):
            return 1 / numbers(chunk, halo.parallax, keep, "mas")
    distance = numbers(chunk, halo.distance, keep, halo.distance_unit)
    if halo.distance_unit == "pc":
        distance /= 1000
    known = distance[keep & (distance > 0)]
    if known.size >= 10 and not chunk[halo.distance].unit:
        typical = np.median(known)
        if not _NEAREST_TYPICAL_KPC < typical < _FARTHEST_TYPICAL_KPC:
            raise InputError(
                f"{chunk.meta['file']}, column {halo.distance!r}: taken in {halo.distance_unit}, "
                f"the stars are typically {typical:.3g} kpc away. Check `halo.distance_unit`."
            )
    return distance


def _sky_positions(halo: HaloSelection, chunk: Table, keep: np.ndarray) -> np.ndarray:
    position = np.array([numbers(chunk, name, keep, "deg") for name in (halo.ra, halo.dec)])
    position[np.abs(position) >= _MISSING] = np.nan
    valid = ~(keep & (np.abs(position[1]) > 90))
    require(chunk, halo.dec, valid, "a declination in degrees", "Check `halo.dec`", position[1])
    return position


def _motions(halo: HaloSelection, chunk: Table, keep: np.ndarray) -> np.ndarray:
    units = {halo.pmra: "mas/yr", halo.pmdec: "mas/yr", halo.radial_velocity: "km/s"}
    motion = np.array([numbers(chunk, name, keep, unit) for name, unit in units.items()])
    motion[np.abs(motion) >= _MISSING] = np.nan
    return motion


def _galactocentric(position: np.ndarray, distance: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Return radius and z in kpc, and v_phi in km/s, which is positive with the disc."""
    from astropy import units
    from astropy.coordinates import ICRS, Galactocentric, galactocentric_frame_defaults

    with galactocentric_frame_defaults.set("v4.0"):  # Fixed, so that upgrades change no sample.
        frame = Galactocentric()
    stars = ICRS(
        ra=position[0] * units.deg,
        dec=position[1] * units.deg,
        distance=distance * units.kpc,
        pm_ra_cosdec=motion[0] * units.mas / units.yr,
        pm_dec=motion[1] * units.mas / units.yr,
        radial_velocity=motion[2] * units.km / units.s,
    ).transform_to(frame)
    x, y, z = stars.cartesian.xyz.to_value("kpc")
    v_x, v_y, _ = stars.velocity.d_xyz.to_value("km/s")
    # The Sun is at negative x and moves towards positive y.
    return np.array([np.sqrt(x**2 + y**2 + z**2), z, (y * v_x - x * v_y) / np.hypot(x, y)])
