"""Read a catalogue: find its hosts, and then keep the subhaloes that lie near each."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.core.work import Arrays, Context, Step, Unit, pack_json
from hpcmdf.errors import InputError
from hpcmdf.io import gadget, tables
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.catalogues.catalogue import Catalogue
from hpcmdf.satellites.hosts.catalogues.host_search import find_hosts
from hpcmdf.satellites.hosts.catalogues.rows import CatalogueRows, labels
from hpcmdf.satellites.hosts.masses import r200_of
from hpcmdf.satellites.hosts.settings import HostArrays, HostSettings

SAME_PLACE = 0.01
"""What lies within this many kpc of a host's centre is the host itself."""
SECONDS_PER_FILE, SECONDS_PER_BYTE = 0.03, 7e-8


def _tracers(rows: CatalogueRows, v_peak: float) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Yield each chunk's positions that pass the cuts, with their hosts if the rows name them."""
    catalogue = rows.catalogue
    for chunk, keep in rows.of_subhaloes():
        positions = rows.positions(chunk, catalogue.position)
        keep = rows.tally.cut(keep, np.isfinite(positions).all(axis=1), "no position")
        if catalogue.v_peak:
            speeds = tables.numbers(chunk, catalogue.v_peak, unit="km/s")
            keep = rows.tally.cut(keep, np.isfinite(speeds), "no v_peak")
            keep = rows.tally.cut(keep, speeds >= v_peak, f"v_peak below {v_peak:g} km/s")
        yield (
            positions[keep],
            labels(chunk, catalogue.group_by)[keep] if catalogue.group_by else None,
        )


def subhaloes(
    rows: CatalogueRows, hosts: np.ndarray, radii: np.ndarray, v_peak: float
) -> list[np.ndarray]:
    """Return the subhaloes' positions in kpc from each host, out to its entry in `radii`."""
    box, centred = rows.units.box, rows.catalogue.centred
    found: list[list[np.ndarray]] = [[np.empty((0, 3), np.float32)] for _ in hosts]
    number_of = {name: number for number, name in enumerate(hosts["id"])}
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for positions, owners in _tracers(rows, v_peak):
        if owners is not None:
            members = _rows_by_label(owners, number_of)
        elif centred:
            members = [(0, np.arange(len(positions)))]
        else:
            members = list(enumerate(rows.near(positions, hosts["position"], radii)))
            low = np.minimum(low, positions.min(axis=0, initial=np.inf))
            high = np.maximum(high, positions.max(axis=0, initial=-np.inf))
        for number, near in members:
            if len(near):
                offsets = gadget.offsets_from(hosts["position"][number], positions[near], box)
                radius = np.linalg.norm(offsets, axis=1)
                offsets = offsets[(radius > SAME_PLACE) & (radius <= radii[number])]
                found[number].append(offsets.astype(np.float32))
    if not (box or centred):
        _refuse_unstated_box(rows, hosts["position"], radii[:, np.newaxis], low, high)
    return [np.concatenate(parts) for parts in found]


def _refuse_unstated_box(
    rows: CatalogueRows, centres: np.ndarray, radii: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Stop if a host is at the edge of a large volume that starts at 0, as a box does."""
    margin = np.minimum(centres - low, high - centres)
    if np.any((margin < radii / 3) & (high - low > 10 * radii) & (abs(low) < radii)):
        raise InputError(
            f"{rows.files[0]} has a host at the edge of what seems to be a periodic box. "
            f"Set `box` to its side, about {high.max() / rows.units.length:.4g}."
        )


def _rows_by_label(owners: np.ndarray, number_of: dict[Any, int]) -> list[tuple[int, np.ndarray]]:
    """Return each host's number, with the rows that name it as theirs."""
    order = np.argsort(owners)
    names, starts = np.unique(owners[order], return_index=True)
    groups = zip(names.tolist(), np.split(order, starts[1:]), strict=False)
    return [(number_of[name], rows) for name, rows in groups if name in number_of]


def _read(
    context: Context,
    catalogue: Catalogue,
    files: tuple[Path, ...],
    v_peak: float,
    in_r200: int,
    in_kpc: float,
) -> Arrays:
    """Keep the subhaloes within `in_r200` times R200 of a host, or `in_kpc` if that is more."""
    rows = CatalogueRows(catalogue, files)
    hosts = find_hosts(rows)
    r200 = rows.units.r200(np.where(hosts["m200"] > 0, hosts["m200"], np.nan))
    if in_r200 and np.isnan(r200).any():
        raise InputError(
            f"{files[0]} gives no mass for a host, which rescaling and depletion need. Set its"
            " `m200` or its `mass` column, or use it as it is, with halo_mass: null and"
            " depletion: false."
        )
    found = subhaloes(rows, hosts, np.fmax(in_r200 * r200, in_kpc), v_peak)
    names = [":".join(filter(None, [files[0].stem, str(name)])) for name in hosts["id"]]
    dropped = [[files[0].name, *cut] for cut in rows.tally.dropped.items() if cut[1]]
    return {
        "names": np.array([name.encode() for name in names]),
        "r200": r200,
        "dropped": pack_json(dropped),
        **{f"host-{number}": positions for number, positions in enumerate(found)},
    }


READ = Step("read a subhalo catalogue", 2, _read)


def catalogue_units(model: HostSettings) -> list[tuple[Unit, bool]]:
    """Return a unit that reads each catalogue, and whether its hosts are to be depleted."""
    edge = model.outer_radius + paper.SOLAR_RADIUS
    units = []
    for entry in () if isinstance(model.hosts, HostArrays) else model.hosts:
        for catalogue, files in entry.parts():
            deplete = not catalogue.depleted if model.depletion is None else model.depletion
            # Keep more than is needed, so that a sweep over mass or radius reads each file once.
            if model.halo_mass:
                reach = max(3, math.ceil(edge / r200_of(model.halo_mass))), 0.0
            else:
                reach = int(deplete), max(edge, 600.0)
            read = (*files, catalogue.orphans) if catalogue.orphans else files
            arguments = (catalogue, files, model.v_peak, *reach)
            size = sum(file.stat().st_size for file in read if file.is_file())
            seconds = SECONDS_PER_FILE * len(read) + SECONDS_PER_BYTE * size
            units.append((Unit(READ, "catalogue", arguments, (), read, seconds), deplete))
    return units
