"""The units that prepare each host, whether synthetic, given as an array or in a catalogue."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hpcmdf.core.work import Arrays, Context, Finished, RoundsOf, Step, Unit
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.catalogues.subhaloes import catalogue_units
from hpcmdf.satellites.hosts.masses import r200_of
from hpcmdf.satellites.hosts.settings import HostArrays, HostSettings, SyntheticHosts
from hpcmdf.satellites.hosts.tracers import prepare, refuse_even_spread, synthetic_positions


def _synthetic(
    context: Context, hosts: SyntheticHosts, number: int, m200: float, edge: float
) -> Arrays:
    positions = synthetic_positions(hosts, number, m200, edge)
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
    (catalogue,) = context.inputs
    name = catalogue["names"][number].decode()
    positions = catalogue[f"host-{number}"]
    r200 = float(catalogue["r200"][number])
    if halo_mass:
        positions, r200 = positions * (r200_of(halo_mass) / r200), r200_of(halo_mass)
    host = prepare(name, positions, edge, context.rng, fill_shell=fill, r200=r200, deplete=deplete)
    refuse_even_spread(name, host)
    # Only a catalogue's first host carries its dropped rows, so that they are reported once.
    return {**host, "dropped": catalogue["dropped"]} if number == 0 else host


SYNTHETIC = Step("synthetic host", 1, _synthetic)
GIVEN = Step("host from an array", 1, _given)
FROM_CATALOGUE = Step("host from a catalogue", 1, _from_catalogue)


def host_rounds(model: HostSettings, alongside: Sequence[Unit]) -> RoundsOf[Sequence[Finished]]:
    """Plan the rounds that prepare every host.

    The units in `alongside`, which read other input, join the first round. The result holds those
    units, finished, and then the hosts.
    """
    edge, fill = model.outer_radius + paper.SOLAR_RADIUS, model.fill_shell
    if isinstance(model.hosts, HostArrays):
        hosts = [
            Unit(GIVEN, f"host/{number}", (f"array-{number}", positions, edge, fill))
            for number, positions in enumerate(model.hosts.arrays)
        ]
        return (yield [*alongside, *hosts])
    if not model.hosts:
        shape = model.synthetic.model_copy(update={"hosts": 1})
        hosts = [
            Unit(SYNTHETIC, f"host/{number}", (shape, number, model.halo_mass, edge))
            for number in range(model.synthetic.hosts)
        ]
        return (yield [*alongside, *hosts])

    readings = catalogue_units(model)
    finished = yield [*alongside, *(unit for unit, _ in readings)]
    hosts = [
        Unit(FROM_CATALOGUE, "", (number, model.halo_mass, deplete, edge, fill), (read.unit,))
        for read, (_, deplete) in zip(finished[len(alongside) :], readings, strict=True)
        for number in range(len(read.arrays["names"]))
    ]
    keyed = [replace(host, key=f"host/{number}") for number, host in enumerate(hosts)]
    return [*finished[: len(alongside)], *(yield keyed)]


def likely_hosts(model: HostSettings) -> int:
    """Estimate the number of hosts without reading any file."""
    if isinstance(model.hosts, HostArrays):
        return len(model.hosts.arrays)
    counts = [len(each.parts()) * (len(each.host_id) or each.largest or 1) for each in model.hosts]
    return sum(counts) or model.synthetic.hosts


def describe_hosts(model: HostSettings, hosts: Sequence[Finished]) -> str:
    own = sorted(int(host.arrays["own"][0]) for host in hosts)
    tracers = f"{own[0]:,}" if own[0] == own[-1] else f"{own[0]:,} to {own[-1]:,}"
    filled = sum(bool(host.arrays["filled"][0]) for host in hosts)
    kind = ("host" if model.hosts else "synthetic host") + "s" * (len(hosts) > 1)
    shells = f"; an outer shell is filled in {filled}" if filled else ""
    return f"{len(hosts):,} {kind} of {tracers} tracers{shells}"
