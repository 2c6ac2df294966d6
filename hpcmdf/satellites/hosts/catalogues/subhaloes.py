"""The step that reads a catalogue: it finds the hosts, and keeps the subhaloes near each.

`hosts.tracers` then turns each host's subhaloes into tracers.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.core.work import Arrays, Context, Step, Unit, pack_json
from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io import gadget, tables
from hpcmdf.io.tables.cells import lookalikes
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.catalogues.catalogue import Catalogue
from hpcmdf.satellites.hosts.catalogues.rows import CatalogueRows, halo_ids
from hpcmdf.satellites.hosts.profile import r200_of
from hpcmdf.satellites.hosts.settings import HostArrays, HostSettings

MILKY_WAY_MASSES = (0.5e12, 2.5e12)
"""By default, the hosts are the haloes with M200 in this range, in Msun."""
LEAST_OF_LARGEST = 0.2
"""With the setting `largest`, each host has at least this share of the largest one's mass."""
MOST_HOSTS = 10_000
_HALO = [("id", object), ("position", float, 3), ("m200", float), ("rank", float)]
"""The record of a possible host. Hosts are ordered by `rank`: the mass, or else peak velocity."""

SAME_PLACE = 0.01
"""A row that lies within this many kpc of a host's centre is the host itself."""
SECONDS_PER_FILE, SECONDS_PER_BYTE = 0.03, 7e-8


def _column(chunk: Table, name: str | None) -> np.ndarray:
    """Return a column's numbers, or NaNs if the catalogue has no such column."""
    return tables.numbers(chunk, name) if name else np.full(len(chunk), np.nan)


def _candidates(rows: CatalogueRows) -> Iterator[np.ndarray]:
    """Yield the haloes of each chunk that could be hosts, or are large enough to contain one."""
    catalogue, units = rows.catalogue, rows.units
    position = () if catalogue.centred else catalogue.host_position or catalogue.position
    label = catalogue.group_by or catalogue.id
    rank = catalogue.mass or (catalogue.v_peak if catalogue.central else None)
    first_row = 0
    columns = [*position, label, rank, catalogue.central, catalogue.scale_radius]
    for chunk, keep in rows.of_hosts(columns):
        ids = halo_ids(chunk, label) if label else first_row + np.arange(len(chunk))
        mass, ranks = _column(chunk, catalogue.mass) * units.mass, _column(chunk, rank)
        if catalogue.layout == "newton" and catalogue.largest == 1 and not first_row:
            ranks = np.append(np.inf, ranks[1:])  # Newton et al. take row 0 as the host.
        first_row += len(chunk)
        if catalogue.host_id:
            keep = np.isin(ids.astype(str), [str(each) for each in catalogue.host_id])
        elif not catalogue.group_by:
            keep = keep & (_column(chunk, catalogue.central) != 0) & (ranks > 0)
            if catalogue.largest:
                keep &= ranks >= LEAST_OF_LARGEST * ranks.max(where=keep, initial=0)
            else:
                keep &= mass >= (catalogue.host_mass or MILKY_WAY_MASSES)[0]
        chosen = np.flatnonzero(keep)
        if catalogue.group_by:  # Each row names its host, so one row for each host is enough.
            _require_host_named(chunk, catalogue.group_by, ids, keep)
            chosen = chosen[np.unique(ids[chosen], return_index=True)[1]]
        haloes = np.zeros(len(chosen), _HALO)
        haloes["id"], haloes["rank"] = ids[chosen].tolist(), ranks[chosen]
        if position:
            haloes["position"] = rows.positions(chunk, position)[chosen]
        scale_radius = _column(chunk, catalogue.scale_radius)[chosen] * units.scale_radius
        haloes["m200"] = catalogue.m200 or units.m200(mass[chosen], scale_radius)
        yield haloes[np.isfinite(haloes["position"]).all(axis=1)]


def _require_host_named(chunk: Table, column: str, ids: np.ndarray, keep: np.ndarray) -> None:
    if (blank := keep & (np.ma.getmaskarray(chunk[column]) | (ids == ""))).any():
        raise InputError(
            f"{chunk.meta['file']}, column {column!r}, row {tables.row_numbers(chunk)[blank][0]} "
            "names no host. Fill it in, or delete the row."
        )


def _distinct(rows: CatalogueRows, haloes: np.ndarray) -> np.ndarray:
    """Drop the haloes that lie within R200 of a larger one."""
    distinct = np.ones(len(haloes), bool)
    radii = np.nan_to_num(rows.units.r200(haloes["m200"]))
    for halo, near in enumerate(rows.near(haloes["position"], haloes["position"], radii)):
        distinct[near] &= haloes["rank"][near] >= haloes["rank"][halo]
    return haloes[distinct]


def find_hosts(rows: CatalogueRows) -> np.ndarray:
    """Return the hosts as `_HALO` records. Their order does not depend on that of the rows."""
    catalogue, file = rows.catalogue, rows.files[0]
    if catalogue.centred and not catalogue.group_by:
        return np.array([("", (0, 0, 0), catalogue.m200 or np.nan, 0)], _HALO)
    haloes = np.concatenate([np.zeros(0, _HALO), *_candidates(rows)])
    ids, first = np.unique(haloes["id"], return_index=True)
    if absent := {str(each) for each in catalogue.host_id} - {str(each) for each in ids}:
        raise InputError(f"{file} has no halo with id {min(absent)}. Check host_id and `id`.")
    if pair := lookalikes(map(str, ids)):
        raise InputError(f"{file} has hosts {pair[0]!r} and {pair[1]!r}. Spell each host one way.")
    haloes = haloes[first]
    if not (catalogue.id or catalogue.group_by or catalogue.host_table):
        haloes = haloes[np.argsort(-haloes["rank"], kind="stable")]
    if catalogue.mass and not (catalogue.centred or catalogue.host_id or catalogue.host_table):
        haloes = _distinct(rows, haloes)

    among = ""
    if catalogue.largest:
        top = np.sort(haloes["rank"])[::-1][: catalogue.largest]
        least = max(top.min(initial=np.inf), LEAST_OF_LARGEST * top.max(initial=0))
        haloes = haloes[haloes["rank"] >= least]
    elif catalogue.host_mass or not (catalogue.host_id or catalogue.group_by):
        least, most = catalogue.host_mass or MILKY_WAY_MASSES
        haloes = haloes[(haloes["m200"] >= least) & (haloes["m200"] <= most)]
        among = f" with M200 from {least:.2g} to {most:.2g} Msun"
    if not 0 < len(haloes) <= MOST_HOSTS:
        raise InputError(
            f"{file} has {len(haloes):,} distinct haloes{among}; a census takes 1 to"
            f" {MOST_HOSTS:,}. Choose hosts with host_id, host_mass or largest, and check that"
            " masses and positions are not in the wrong unit."
        )
    return haloes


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
        owners = halo_ids(chunk, catalogue.group_by)[keep] if catalogue.group_by else None
        yield positions[keep], owners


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


READ = Step("read a subhalo catalogue", 3, _read)


def catalogue_units(settings: HostSettings) -> list[tuple[Unit, bool]]:
    """Return a unit that reads each catalogue, and whether its hosts are to be depleted."""
    edge = settings.outer_radius + paper.SOLAR_RADIUS
    units = []
    for entry in () if isinstance(settings.hosts, HostArrays) else settings.hosts:
        for catalogue, files in entry.parts():
            deplete = not catalogue.depleted if settings.depletion is None else settings.depletion
            # Keep more than is needed, so that a sweep over mass or radius reads each file once.
            if settings.halo_mass:
                in_r200, in_kpc = max(3, math.ceil(edge / r200_of(settings.halo_mass))), 0.0
            else:  # Depletion needs R200, and any `in_r200` makes `_read` insist on a mass.
                in_r200, in_kpc = int(deplete), max(edge, 600.0)
            read = (*files, catalogue.orphans) if catalogue.orphans else files
            arguments = (catalogue, files, settings.v_peak, in_r200, in_kpc)
            size = sum(file.stat().st_size for file in read if file.is_file())
            seconds = SECONDS_PER_FILE * len(read) + SECONDS_PER_BYTE * size
            units.append((Unit(READ, "catalogue", arguments, (), read, seconds), deplete))
    return units
