"""Read the rows of a subhalo catalogue, a chunk at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import gadget, tables
from hpcmdf.satellites.hosts.catalogues.catalogue import Catalogue
from hpcmdf.satellites.hosts.catalogues.units import CatalogueUnits

if TYPE_CHECKING:
    from astropy.table import Table

type Chunks = Iterator[tuple[Table, np.ndarray]]
"""Chunks of rows, each with the mask of those that pass `where`."""

MOST_BYTES_KEPT = 200e6
"""A catalogue whose columns fit in this is parsed once. A larger one is streamed twice."""


class CatalogueRows:
    """One catalogue, which is gone through twice: for its hosts, and then for their subhaloes."""

    def __init__(self, catalogue: Catalogue, files: Sequence[Path]) -> None:
        self.catalogue, self.files = catalogue, files
        self.units = CatalogueUnits.of(catalogue, files)
        self.tally = tables.Tally()
        self._tracer_columns = [*catalogue.position, catalogue.v_peak, catalogue.group_by]
        self._kept: list[tuple[Table, np.ndarray]] | None = None

    def _read(self, files: Sequence[Path], columns: Sequence[str | None], **changes: Any) -> Chunks:
        for file in files:
            source = self.catalogue.model_copy(update={"file": file, **changes})
            if _has_rows(source):
                yield from source.chunks([name for name in columns if name], self.tally)

    def of_hosts(self, columns: Sequence[str | None]) -> Chunks:
        """Yield these columns of the haloes that may be hosts."""
        if table := self.catalogue.host_table:  # `where` is about the subhaloes' columns.
            yield from self._read(self.files, columns, table=table, where={})
            return
        kept, size = [], 0
        for chunk, keep in self._read(self.files, [*columns, *self._tracer_columns]):
            kept.append((chunk, keep))
            size += sum(column.nbytes for column in chunk.columns.values())
            if size > MOST_BYTES_KEPT:
                kept.clear()
            yield chunk, keep
        self._kept = kept or None

    def of_subhaloes(self) -> Chunks:
        """Yield the positions and peak velocities of all the rows, and then of the orphans."""
        if self._kept:
            yield from self._kept
        else:
            self.tally = tables.Tally()
            yield from self._read(self.files, self._tracer_columns)
        if self.catalogue.orphans:
            yield from self._read([self.catalogue.orphans], self._tracer_columns)

    def positions(self, chunk: Table, columns: Sequence[str]) -> np.ndarray:
        """Return a chunk's positions, in physical kpc."""
        positions = np.column_stack([tables.numbers(chunk, name) for name in columns])
        if positions.shape[1] != 3:
            raise InputError(
                f"{chunk.meta['file']}: `position` gives {positions.shape[1]} numbers a row, not 3."
            )
        return positions * self.units.length

    def near(self, points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> Any:
        """Return, for each centre, the indices of the points within its radius."""
        from scipy.spatial import KDTree

        box = self.units.box
        if box:  # A tiny negative number modulo `box` rounds to `box`, so wrap twice.
            points, centres = points % box % box, centres % box % box
        tree = KDTree(points, 64, balanced_tree=False, compact_nodes=False, boxsize=box)
        return tree.query_ball_point(centres, radii)


def _has_rows(source: Catalogue) -> bool:
    """Return False for a SubFind chunk that has no groups, or no subhaloes, as some do."""
    if source.layout != "subfind":
        return True
    with gadget.opened(source.file) as file:
        return any(len(column) for column in file.get(str(source.table), {}).values())


def labels(chunk: Table, name: str) -> np.ndarray:
    """Return a column of IDs, as whole numbers or as text."""
    values = np.asarray(chunk[name])
    if values.dtype.kind == "f" and np.all(values % 1 == 0):
        return values.astype(np.int64)
    return values if values.dtype.kind in "iu" else tables.texts(chunk, name)
