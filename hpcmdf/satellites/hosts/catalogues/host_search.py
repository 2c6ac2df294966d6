"""Find a catalogue's hosts, by id or by mass."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.io.tables.names import folded
from hpcmdf.satellites.hosts.catalogues.rows import CatalogueRows, labels

if TYPE_CHECKING:
    from astropy.table import Table

MILKY_WAY_MASSES = (0.5e12, 2.5e12)
"""By default, the hosts are the haloes with M200 in this range, in Msun."""
LEAST_OF_LARGEST = 0.2
"""Under `largest`, a host has at least this share of the first one's mass."""
MOST_HOSTS = 10_000
_HALO = [("id", object), ("position", float, 3), ("m200", float), ("rank", float)]
"""The record of a possible host. Its `rank` is its mass or else its peak velocity, to order by."""


def _column(chunk: Table, name: str | None) -> np.ndarray:
    return tables.numbers(chunk, name) if name else np.full(len(chunk), np.nan)


def _candidates(rows: CatalogueRows) -> Iterator[np.ndarray]:
    """Yield the haloes of each chunk that could be hosts, or are large enough to contain one."""
    catalogue, units = rows.catalogue, rows.units
    position = () if catalogue.centred else catalogue.host_position or catalogue.position
    label = catalogue.group_by or catalogue.id
    rank = catalogue.mass or (catalogue.v_peak if catalogue.central else None)
    first_row = 0
    for chunk, keep in rows.of_hosts(
        [*position, label, rank, catalogue.central, catalogue.scale_radius]
    ):
        ids = labels(chunk, label) if label else first_row + np.arange(len(chunk))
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
        if catalogue.group_by:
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


def _require_one_spelling(ids: np.ndarray, file: Path) -> None:
    """Stop if two names differ only in case or spacing, which would split a host in two."""
    spellings: dict[str, str] = {}
    for name in map(str, ids):
        if (other := spellings.setdefault(folded(name).rstrip("."), name)) != name:
            raise InputError(f"{file} has hosts {other!r} and {name!r}. Spell each host one way.")


def _distinct(rows: CatalogueRows, haloes: np.ndarray) -> np.ndarray:
    """Drop the haloes that lie within R200 of a larger one."""
    distinct = np.ones(len(haloes), bool)
    radii = np.nan_to_num(rows.units.r200(haloes["m200"]))
    for halo, near in enumerate(rows.near(haloes["position"], haloes["position"], radii)):
        distinct[near] &= haloes["rank"][near] >= haloes["rank"][halo]
    return haloes[distinct]


def find_hosts(rows: CatalogueRows) -> np.ndarray:
    """Return each host's ID, position and M200, in an order that ignores that of the rows."""
    catalogue, file = rows.catalogue, rows.files[0]
    if catalogue.centred and not catalogue.group_by:
        return np.array([("", (0, 0, 0), catalogue.m200 or np.nan, 0)], _HALO)
    haloes = np.concatenate([np.zeros(0, _HALO), *_candidates(rows)])
    ids, first = np.unique(haloes["id"], return_index=True)
    if absent := {str(each) for each in catalogue.host_id} - {str(each) for each in ids}:
        raise InputError(f"{file} has no halo with id {min(absent)}. Check host_id and `id`.")
    _require_one_spelling(ids, file)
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
