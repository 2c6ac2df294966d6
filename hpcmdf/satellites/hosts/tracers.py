"""Turn a host's subhaloes into tracers: deplete them, fit their profile and fill any gap."""

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.masses import r200_of
from hpcmdf.satellites.hosts.profile import RADII, Einasto, surviving_fraction
from hpcmdf.satellites.hosts.settings import SyntheticHosts

FEWEST_TRACERS = 10
SYNTHETIC_SEED = 2018
"""Synthetic hosts have a seed of their own, so that they are the same in every campaign."""
_CUBE_STEPS = np.linspace(0, 1, 257) ** 3
"""The enclosed fractions at which a fitted profile's radii are stored. Cubes resolve its centre."""


def isotropic(radii: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return positions at these radii, in random directions."""
    directions = rng.standard_normal((len(radii), 3))
    return directions * (radii / np.sqrt(np.einsum("ij,ij->i", directions, directions)))[:, None]


def _even_sample(profile: Einasto, start: float, edge: float, size: int) -> np.ndarray:
    """Return radii at even quantiles of the profile, so that they have no sampling noise."""
    inner = profile.fraction_within(start, edge)
    return profile.radius_of(inner + (1 - inner) * (np.arange(size) + 0.5) / size, edge)


def synthetic_positions(hosts: SyntheticHosts, number: int, m200: float, edge: float) -> np.ndarray:
    profile = Einasto(hosts.alpha, r200_of(m200) / hosts.concentration)
    rng = np.random.default_rng([SYNTHETIC_SEED, number])
    return isotropic(_even_sample(profile, 0, edge, hosts.tracers), rng)


def prepare(
    name: str,
    positions: np.ndarray,
    edge: float,
    rng: np.random.Generator,
    *,
    fill_shell: bool,
    r200: float = np.nan,
    deplete: bool = False,
) -> Arrays:
    """Return a host's tracers within `edge` kpc, with their fitted profile.

    Each row of `tracers` is a position and the chance of surviving the disc. The rows are sorted by
    radius, so that the order of the input does not change the answer.
    """
    positions = positions.astype(np.float32, copy=False)
    radii = np.sqrt(np.einsum("ij,ij->i", positions, positions))
    # The tiny second term breaks ties in radius. A tracer at the very centre is the host.
    order = np.argsort(radii + positions @ np.array([1e-10, 1.7e-10, 2.3e-10]))
    order = order[((radii > 0) & (radii <= edge))[order]]
    _check_extent(name, radii, len(order), edge, fill_shell)
    radii = radii[order]
    tracers = np.ones((len(order), 4), np.float32)
    tracers[:, :3] = positions.take(order, axis=0)
    if deplete:
        tracers[:, 3] = surviving_fraction(radii / r200)
    within = np.concatenate([[0], np.cumsum(tracers[:, 3], dtype=float)])
    own = within[np.searchsorted(radii, RADII.astype(np.float32), "right")]

    extent = float(radii[-1])
    profile = Einasto.fit(radii, within, extent)
    missing = within[-1] * (1 / profile.fraction_within(extent, edge) - 1)
    # A shell that should hold only a few tracers may be empty by chance.
    filled = round(missing) if fill_shell and missing > 7 else 0
    if filled:
        shell = isotropic(_even_sample(profile, extent, edge, filled), rng)
        tracers = np.vstack([tracers, np.c_[shell, np.ones(filled)]], dtype=np.float32)
        shell_share = profile.fraction_within(np.clip(RADII, extent, edge), edge)
        own += (shell_share - profile.fraction_within(extent, edge)) * (within[-1] + filled)
    reach = edge if fill_shell else extent
    return {
        "name": np.array([name.encode()]),
        "tracers": tracers,
        "own": np.array([len(order)]),
        "filled": np.array([filled]),
        "extent": np.array([extent]),
        "r200": np.array([r200]),
        "depleted": np.array([deplete]),
        "einasto": np.array([[profile.alpha, profile.scale_radius]]),
        "fitted_radii": profile.radius_of(_CUBE_STEPS, reach)[np.newaxis],
        "within": own[np.newaxis],
    }


def _check_extent(name: str, radii: np.ndarray, kept: int, edge: float, fill_shell: bool) -> None:
    outer = edge - paper.SOLAR_RADIUS
    if kept < FEWEST_TRACERS:
        far = len(radii) >= FEWEST_TRACERS and np.median(radii) > 10 * edge
        cure = (
            f"Half lie beyond {np.median(radii):.3g} kpc, so the positions seem to be in the wrong"
            " unit, or not centred on the host."
            if far
            else "Its positions may be in the wrong unit or not centred on it, as when a file's"
            " `layout` is not named; or v_peak is too high."
        )
        raise InputError(
            f"Host {name!r} has {kept} tracers within {outer:g} kpc, and needs"
            f" {FEWEST_TRACERS}. {cure}"
        )
    extent = radii[radii <= edge].max()
    if extent < (outer / 4 if fill_shell else paper.SOLAR_RADIUS):
        raise InputError(
            f"The tracers of host {name!r} stop at {extent:.3g} kpc, far short of the outer radius"
            f" of {outer:g} kpc. Their positions seem to be in the wrong unit (Mpc for kpc?)."
            " If they are right, lower outer_radius or set fill_shell: false."
        )


def refuse_even_spread(name: str, host: Arrays) -> None:
    """Stop if the tracers do not cluster, as when a whole box is read in too small a unit."""
    own = host["own"][0]
    inner = np.mean(np.linalg.norm(host["tracers"][:own, :3], axis=1) < host["extent"][0] / 2)
    # An even spread has an eighth within half the radius, and real haloes have over a third.
    if inner + 3 * np.sqrt(0.25 * 0.75 / own) < 0.25:
        raise InputError(
            f"The tracers of host {name!r} do not cluster about it. Their positions seem to be in"
            " the wrong unit, or not centred on the host. Check length_unit and layout."
        )
