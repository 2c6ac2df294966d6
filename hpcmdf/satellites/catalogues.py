"""The one reading path for subhalo catalogues: find the hosts, then keep what lies near them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf import tables
from hpcmdf.errors import InputError
from hpcmdf.satellites import costs, paper
from hpcmdf.satellites.formats import Catalogue
from hpcmdf.satellites.profile import r200_of
from hpcmdf.satellites.settings import HostArrays, Model
from hpcmdf.satellites.simulation import Simulation, lists_any
from hpcmdf.work import Arrays, Context, Step, Unit, pack_json

if TYPE_CHECKING:
    from astropy.table import Table

MILKY_WAY_MASSES = (0.5e12, 2.5e12)
MOST_HOSTS = 10_000
_HALO = [("id", object), ("position", float, 3), ("m200", float), ("rank", float)]


@dataclass(frozen=True)
class Reader:
    catalogue: Catalogue
    files: Sequence[Path]
    simulation: Simulation

    def _chunks(
        self, files: Sequence[Path], table: Any, columns: Sequence[str | None], tally: tables.Tally
    ) -> Iterator[tuple[Table, np.ndarray]]:
        for file in files:
            source = self.catalogue.model_copy(update={"file": file, "table": table})
            if lists_any(source):
                yield from source.chunks([name for name in columns if name], tally)

    def _positions(self, chunk: Table, columns: Sequence[str]) -> np.ndarray:
        positions = np.column_stack([tables.numbers(chunk, name) for name in columns])
        if positions.shape[1] != 3:
            raise InputError(
                f"{chunk.meta['file']}: `position` gives {positions.shape[1]} numbers a row, not 3."
            )
        return positions * self.simulation.length

    def _candidates(self) -> Iterator[np.ndarray]:
        """The haloes of each chunk that could be hosts, or could swallow one."""
        c, simulation = self.catalogue, self.simulation
        position = () if c.centred else c.host_position or c.position
        label, rank = c.group_by or c.id, c.mass or (c.v_peak if c.central else None)
        columns = [*position, label, c.mass, rank, c.central, c.scale_radius]
        source = self
        if c.host_table:  # `where` is about the subhaloes' columns.
            source = Reader(c.model_copy(update={"where": {}}), self.files, simulation)
        rows = 0
        for chunk, keep in source._chunks(
            self.files, c.host_table or c.table, columns, tables.Tally()
        ):

            def column(name: str | None, chunk: Table = chunk) -> np.ndarray:
                return tables.numbers(chunk, name) if name else np.full(len(chunk), np.nan)

            ids = _labels(chunk, label) if label else rows + np.arange(len(chunk))
            rows += len(chunk)
            mass, ranks = column(c.mass) * simulation.mass, column(rank)
            if c.host_id:
                keep = np.isin(ids.astype(str), [str(each) for each in c.host_id])
            elif not c.group_by:
                keep = keep & (column(c.central) != 0) & (ranks > 0)
                if c.largest:
                    keep &= ranks >= 0.2 * ranks.max(where=keep, initial=0)
                else:
                    keep &= mass >= (c.host_mass or MILKY_WAY_MASSES)[0]
            chosen = np.flatnonzero(keep)
            if c.group_by:
                chosen = chosen[np.unique(ids[chosen], return_index=True)[1]]
            haloes = np.zeros(len(chosen), _HALO)
            haloes["id"], haloes["rank"] = ids[chosen].tolist(), ranks[chosen]
            if position:
                haloes["position"] = self._positions(chunk, position)[chosen]
            scale_radius = column(c.scale_radius)[chosen] * simulation.scale_radius
            haloes["m200"] = c.m200 or simulation.m200(mass[chosen], scale_radius)
            yield haloes[np.isfinite(haloes["position"]).all(axis=1)]

    def hosts(self) -> np.ndarray:
        """In an order that does not depend on that of the rows."""
        c, file = self.catalogue, self.files[0]
        if c.centred and not c.group_by:
            return np.array([("", (0, 0, 0), c.m200 or np.nan, 0)], _HALO)
        haloes = np.concatenate([np.zeros(0, _HALO), *self._candidates()])
        ids, first = np.unique(haloes["id"], return_index=True)
        if absent := {str(each) for each in c.host_id} - {str(each) for each in ids}:
            raise InputError(f"{file} has no halo with id {min(absent)}. Check host_id and `id`.")
        haloes = haloes[first]
        if not (c.id or c.group_by or c.host_table):
            haloes = haloes[np.argsort(-haloes["rank"], kind="stable")]
        if c.mass and not (c.centred or c.host_id or c.host_table):
            haloes = haloes[self._distinct(haloes)]
        if c.largest and len(haloes):
            ranks = np.sort(haloes["rank"])[::-1]
            haloes = haloes[haloes["rank"] >= max(ranks[: c.largest][-1], 0.2 * ranks[0])]
        elif c.host_mass or not (c.host_id or c.group_by):
            least, most = c.host_mass or MILKY_WAY_MASSES
            haloes = haloes[(haloes["m200"] >= least) & (haloes["m200"] <= most)]
        if not 0 < len(haloes) <= MOST_HOSTS:
            least, most = c.host_mass or MILKY_WAY_MASSES
            among = "" if c.largest else f" with M200 from {least:.2g} to {most:.2g} Msun"
            raise InputError(
                f"{file} has {len(haloes):,} distinct haloes{among}; a census takes 1 to"
                f" {MOST_HOSTS:,}. Choose hosts with host_id, host_mass or largest, and check that"
                " masses and positions are not in the wrong unit."
            )
        return haloes

    def _near(self, points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> Any:
        from scipy.spatial import KDTree

        box = self.simulation.box
        if box:  # The second remainder mends a tiny negative number that rounds up to the side.
            points, centres = points % box % box, centres % box % box
        return KDTree(points, boxsize=box, balanced_tree=False).query_ball_point(centres, radii)

    def _distinct(self, haloes: np.ndarray) -> np.ndarray:
        """Which lie within R200 of no larger one."""
        distinct = np.ones(len(haloes), bool)
        radii = np.nan_to_num(self.simulation.r200(haloes["m200"]))
        for halo, near in enumerate(self._near(haloes["position"], haloes["position"], radii)):
            distinct[near] &= haloes["rank"][near] >= haloes["rank"][halo]
        return distinct

    def subhaloes(
        self, hosts: np.ndarray, radii: np.ndarray, v_peak: float, tally: tables.Tally
    ) -> list[np.ndarray]:
        """Positions relative to each host, out to its entry in `radii`."""
        c, box = self.catalogue, self.simulation.box
        found: list[list[np.ndarray]] = [[np.empty((0, 3), np.float32)] for _ in hosts]
        number_of = {name: number for number, name in enumerate(hosts["id"])}
        low, high = np.full(3, np.inf), np.full(3, -np.inf)
        files = [*self.files, c.orphans] if c.orphans else self.files
        for chunk, keep in self._chunks(files, c.table, [*c.position, c.v_peak, c.group_by], tally):
            positions = self._positions(chunk, c.position)
            keep = tally.cut(keep, np.isfinite(positions).all(axis=1), "no position")
            if c.v_peak:
                speeds = tables.numbers(chunk, c.v_peak, unit="km/s")
                keep = tally.cut(keep, np.isfinite(speeds), "no v_peak")
                keep = tally.cut(keep, speeds >= v_peak, f"v_peak below {v_peak:g} km/s")
            positions = positions[keep]
            low = np.minimum(low, positions.min(axis=0, initial=np.inf))
            high = np.maximum(high, positions.max(axis=0, initial=-np.inf))
            if c.group_by:
                members = _rows_by_label(_labels(chunk, c.group_by)[keep], number_of)
            elif c.centred:
                members = [(0, np.arange(len(positions)))]
            else:
                members = list(enumerate(self._near(positions, hosts["position"], radii)))
            for number, rows in members:
                if len(rows):
                    offsets = positions[rows] - hosts["position"][number]
                    if box:
                        offsets -= box * np.round(offsets / box)
                    # What lies within 10 pc of the centre is the host itself.
                    radius = np.linalg.norm(offsets, axis=1)
                    near = (radius > 0.01) & (radius <= radii[number])
                    found[number].append(offsets[near].astype(np.float32))
        if not (box or c.centred):
            self._refuse_unstated_box(hosts, radii, low, high)
        return [np.concatenate(parts) for parts in found]

    def _refuse_unstated_box(
        self, hosts: np.ndarray, radii: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> None:
        margin = np.minimum(hosts["position"] - low, high - hosts["position"])
        radii = radii[:, np.newaxis]
        if np.any((margin < radii / 3) & (high - low > 10 * radii) & (abs(low) < radii)):
            raise InputError(
                f"{self.files[0]} has a host at the edge of what seems to be a periodic box. "
                f"Set `box` to its side, about {high.max() / self.simulation.length:.4g}."
            )


def _labels(chunk: Table, name: str) -> np.ndarray:
    values = np.asarray(chunk[name])
    if values.dtype.kind == "f" and np.all(values % 1 == 0):
        return values.astype(np.int64)
    return values if values.dtype.kind in "iu" else tables.texts(chunk, name)


def _rows_by_label(labels: np.ndarray, number_of: dict[Any, int]) -> list[tuple[int, np.ndarray]]:
    order = np.argsort(labels)
    names, starts = np.unique(labels[order], return_index=True)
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
    reader = Reader(catalogue, files, Simulation.of(catalogue, files))
    hosts, tally = reader.hosts(), tables.Tally()
    r200 = reader.simulation.r200(np.where(hosts["m200"] > 0, hosts["m200"], np.nan))
    if in_r200 and np.isnan(r200).any():
        raise InputError(
            f"{files[0]} gives no mass for a host, which rescaling and depletion need. Set its"
            " `m200` or its `mass` column, or use it as it is, with halo_mass: null and"
            " depletion: false."
        )
    found = reader.subhaloes(hosts, np.fmax(in_r200 * r200, in_kpc), v_peak, tally)
    names = [":".join(filter(None, [files[0].stem, str(name)])) for name in hosts["id"]]
    return {
        "names": np.array([name.encode() for name in names]),
        "r200": r200,
        "dropped": pack_json([[files[0].name, *rule] for rule in tally.dropped.items() if rule[1]]),
        **{f"host-{number}": positions for number, positions in enumerate(found)},
    }


READ = Step("read a subhalo catalogue", 1, _read)


def catalogue_units(model: Model) -> list[tuple[Unit, bool]]:
    """A unit that reads each catalogue, and whether its hosts are to be depleted."""
    edge = model.outer_radius + paper.SOLAR_RADIUS
    units = []
    for catalogue in () if isinstance(model.hosts, HostArrays) else model.hosts:
        deplete = not catalogue.depleted if model.depletion is None else model.depletion
        # Generous, so that a sweep over halo mass or outer radius reads each file once.
        if model.halo_mass:
            reach = max(3, math.ceil(edge / r200_of(model.halo_mass))), 0.0
        else:
            reach = int(deplete), max(edge, 600.0)
        for files in catalogue.file_sets():
            read = (*files, catalogue.orphans) if catalogue.orphans else files
            arguments = (catalogue, files, model.v_peak, *reach)
            units.append(
                (Unit(READ, "catalogue", arguments, (), read, costs.reading(read)), deplete)
            )
    return units
