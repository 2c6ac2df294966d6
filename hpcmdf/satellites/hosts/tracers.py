"""Turns each host's subhaloes into tracers, the places at which a census may put satellites.

A host is synthetic, given as an array, or read from a catalogue. In each case `prepare` depletes
its subhaloes, fits their profile and fills any missing outer shell. `host_rounds` plans those
units. Tracers are kept to `edge`: the outer radius plus the Sun's distance from the centre.
"""

from collections.abc import Sequence

import numpy as np

from hpcmdf.core.work import Arrays, Context, Dataset, Finished, RoundsOf, Step, Unit
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.catalogues.subhaloes import catalogue_units
from hpcmdf.satellites.hosts.profile import RADII, Einasto, r200_of, surviving_fraction
from hpcmdf.satellites.hosts.settings import HostArrays, HostSettings, SyntheticHosts

FEWEST_TRACERS = 10
SYNTHETIC_SEED = 2018
"""Synthetic hosts have a seed of their own, so that they are the same in every campaign."""
_CUBE_STEPS = np.linspace(0, 1, 257) ** 3
"""The enclosed fractions at which a fitted profile's radii are stored. Cubes resolve its centre."""

HOST_DATASETS = {
    "tracers": Dataset("kpc", "Each host's tracers in turn: x, y, z, and the chance of surviving"),
    "own": Dataset("", "How many tracers are the host's own"),
    "filled": Dataset("", "How many follow those, to fill a missing outer shell"),
    "extent": Dataset("kpc", "The radius of the host's outermost own tracer"),
    "r200": Dataset("kpc", "R200 after any rescaling, or NaN if it is not known"),
    "depleted": Dataset("", "Whether baryonic depletion was applied"),
    "einasto": Dataset("", "The fitted profile's alpha, and its scale radius in kpc"),
    "fitted_radii": Dataset("kpc", "The radii that hold (i / 256)^3 of the fitted profile"),
    "within": Dataset("", "Surviving tracers within 10^(i / 40) kpc of the centre"),
}


def isotropic(radii: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return positions at these radii, in random directions."""
    directions = rng.standard_normal((len(radii), 3))
    return directions * (radii / np.sqrt(np.einsum("ij,ij->i", directions, directions)))[:, None]


def _even_sample(profile: Einasto, start: float, edge: float, size: int) -> np.ndarray:
    """Return radii at even quantiles of the profile, so that they have no sampling noise."""
    inner = profile.fraction_within(start, edge)
    return profile.radius_of(inner + (1 - inner) * (np.arange(size) + 0.5) / size, edge)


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
    survivors = np.concatenate([[0], np.cumsum(tracers[:, 3], dtype=float)])
    within = survivors[np.searchsorted(radii, RADII.astype(np.float32), "right")]

    extent = float(radii[-1])
    profile = Einasto.fit(radii, survivors, extent)
    missing = survivors[-1] * (1 / profile.fraction_within(extent, edge) - 1)
    # A shell that should hold only a few tracers may be empty by chance (for 7, 1 in 1,000).
    filled = round(missing) if fill_shell and missing > 7 else 0
    if filled:
        shell = isotropic(_even_sample(profile, extent, edge, filled), rng)
        tracers = np.vstack([tracers, np.c_[shell, np.ones(filled)]], dtype=np.float32)
        shell_share = profile.fraction_within(np.clip(RADII, extent, edge), edge)
        within += (shell_share - profile.fraction_within(extent, edge)) * (survivors[-1] + filled)
    return {
        "name": np.array([name.encode()]),
        "tracers": tracers,
        "own": np.array([len(order)]),
        "filled": np.array([filled]),
        "extent": np.array([extent]),
        "r200": np.array([r200]),
        "depleted": np.array([deplete]),
        "einasto": np.array([[profile.alpha, profile.scale_radius]]),
        "fitted_radii": profile.radius_of(_CUBE_STEPS, edge if fill_shell else extent)[np.newaxis],
        "within": within[np.newaxis],
    }


def _check_extent(name: str, radii: np.ndarray, kept: int, edge: float, fill_shell: bool) -> None:
    """Stop if too few tracers are in range, or they end far short of it, as with a wrong unit."""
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


def _refuse_even_spread(name: str, host: Arrays) -> None:
    """Stop if the tracers do not cluster, as when a whole box is read in too small a unit."""
    own = host["own"][0]
    inner = np.mean(np.linalg.norm(host["tracers"][:own, :3], axis=1) < host["extent"][0] / 2)
    # An even spread has an eighth within half the radius, and real haloes have over a third.
    # So stop at three standard errors below a quarter.
    if inner + 3 * np.sqrt(0.25 * 0.75 / own) < 0.25:
        raise InputError(
            f"The tracers of host {name!r} do not cluster about it. Their positions seem to be in"
            " the wrong unit, or not centred on the host. Check length_unit and layout."
        )


def _synthetic(
    context: Context, hosts: SyntheticHosts, number: int, m200: float, edge: float
) -> Arrays:
    profile = Einasto(hosts.alpha, r200_of(m200) / hosts.concentration)
    rng = np.random.default_rng([SYNTHETIC_SEED, number])
    positions = isotropic(_even_sample(profile, 0, edge, hosts.tracers), rng)
    name = f"synthetic-{number}"
    return prepare(name, positions, edge, context.rng, fill_shell=True, r200=r200_of(m200))


def _given(context: Context, name: str, positions: np.ndarray, edge: float, fill: bool) -> Arrays:
    return prepare(name, positions, edge, context.rng, fill_shell=fill)


def _from_catalogue(
    context: Context,
    number: int,
    halo_mass: float | None,
    deplete: bool,
    edge: float,
    fill: bool,
) -> Arrays:
    """Prepare one of the hosts that were read from a catalogue, rescaled to any `halo_mass`."""
    (catalogue,) = context.inputs
    name = catalogue["names"][number].decode()
    positions = catalogue[f"host-{number}"]
    r200 = float(catalogue["r200"][number])
    if halo_mass:
        positions, r200 = positions * (r200_of(halo_mass) / r200), r200_of(halo_mass)
    host = prepare(name, positions, edge, context.rng, fill_shell=fill, r200=r200, deplete=deplete)
    _refuse_even_spread(name, host)
    # Only a catalogue's first host carries its dropped rows, so that they are reported once.
    return {**host, "dropped": catalogue["dropped"]} if number == 0 else host


SYNTHETIC = Step("synthetic host", 1, _synthetic)
GIVEN = Step("host from an array", 1, _given)
FROM_CATALOGUE = Step("host from a catalogue", 1, _from_catalogue)


def host_rounds(settings: HostSettings, alongside: Sequence[Unit]) -> RoundsOf[Sequence[Finished]]:
    """Plan the rounds that prepare every host.

    The units in `alongside` read the analysis's other inputs, and run in the first round. The
    rounds return those units, finished, followed by the hosts.
    """
    edge, fill = settings.outer_radius + paper.SOLAR_RADIUS, settings.fill_shell
    if isinstance(settings.hosts, HostArrays):
        hosts = [
            Unit(GIVEN, f"host/{number}", (f"array-{number}", positions, edge, fill))
            for number, positions in enumerate(settings.hosts.arrays)
        ]
        return (yield [*alongside, *hosts])
    if not settings.hosts:
        # A host does not depend on how many there are, so a rerun with more of them reuses it.
        shape = settings.synthetic.model_copy(update={"hosts": 1})
        hosts = [
            Unit(SYNTHETIC, f"host/{number}", (shape, number, settings.halo_mass, edge))
            for number in range(settings.synthetic.hosts)
        ]
        return (yield [*alongside, *hosts])

    readings = catalogue_units(settings)
    finished = yield [*alongside, *(unit for unit, _ in readings)]
    hosts = []
    for read, (_, deplete) in zip(finished[len(alongside) :], readings, strict=True):
        for number in range(len(read.arrays["names"])):
            arguments = (number, settings.halo_mass, deplete, edge, fill)
            hosts.append(Unit(FROM_CATALOGUE, f"host/{len(hosts)}", arguments, (read.unit,)))
    return [*finished[: len(alongside)], *(yield hosts)]


def likely_hosts(settings: HostSettings) -> int:
    """Estimate the number of hosts without reading any file."""
    if isinstance(settings.hosts, HostArrays):
        return len(settings.hosts.arrays)
    counts = [
        len(each.parts()) * (len(each.host_id) or each.largest or 1) for each in settings.hosts
    ]
    return sum(counts) or settings.synthetic.hosts


def describe_hosts(settings: HostSettings, hosts: Sequence[Finished]) -> str:
    """Return the line about the hosts that `hpcmdf check` prints."""
    own = sorted(int(host.arrays["own"][0]) for host in hosts)
    tracers = f"{own[0]:,}" if own[0] == own[-1] else f"{own[0]:,} to {own[-1]:,}"
    filled = sum(bool(host.arrays["filled"][0]) for host in hosts)
    kind = ("host" if settings.hosts else "synthetic host") + "s" * (len(hosts) > 1)
    shells = f"; an outer shell is filled in {filled}" if filled else ""
    return f"{len(hosts):,} {kind} of {tracers} tracers{shells}"
