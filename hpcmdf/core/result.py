"""`Result`, the base class of every analysis's result, and the content that it gives the report.

The command line and the report use a result only through the methods declared here.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.work import CONVERGED
from hpcmdf.hints import Axes, Figure, Table
from hpcmdf.plotting import INCHES


class Stored(Protocol):
    """An array in memory or in an archive. `[()]` reads all of it, and a slice reads a part."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True)
class Chart:
    """A figure that is drawn only if it is shown."""

    caption: str
    draw: Callable[[Figure], object]
    inches: tuple[float, float] = INCHES

    @classmethod
    def of_axes(
        cls, caption: str, draw: Callable[[Axes], object], inches: tuple[float, float] = INCHES
    ) -> Self:
        """A figure of one panel."""
        return cls(caption, lambda figure: draw(figure.subplots()), inches)


@dataclass(frozen=True)
class Section:
    """Content for the report. The keys of `charts` and `tables` name their files."""

    findings: Sequence[str] = ()
    charts: Mapping[str, Chart] = field(default_factory=dict)
    tables: Mapping[str, Table] = field(default_factory=dict)
    """Each has its caption in `meta["caption"]`."""
    dropped: Table | None = None
    """The rows of input that were left out, and why."""

    def __add__(self, other: Section) -> Section:
        charts, tables = {**self.charts, **other.charts}, {**self.tables, **other.tables}
        return Section([*self.findings, *other.findings], charts, tables, self.dropped)


class Result(ABC):
    """The outcome of one analysis at one choice of settings."""

    kind: ClassVar[str]

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Stored], seed: int) -> None:
        self.settings = settings
        """The resolved settings as plain values: a stored result is never validated again."""
        self.data = data
        """Its arrays, by "name" or "group/name", as in the archive."""
        self.seed = seed

    def array(self, name: str) -> np.ndarray:
        """Read one of its arrays, by its name in the archive."""
        return np.asarray(self.data[name][()])

    @property
    def converged(self) -> bool:
        """Whether it passed its convergence checks. A result that needs none has passed."""
        verdicts = [name for name in self.data if name.rpartition("/")[2] == CONVERGED]
        return all(np.all(self.array(name)) for name in verdicts)

    def stamps(self) -> list[str]:
        """Warnings of a word or two, such as "not converged", to print on each of its figures."""
        return [] if self.converged else ["not converged"]

    @abstractmethod
    def answer(self) -> str:
        """The result in a sentence or two, with its numbers."""

    @abstractmethod
    def cautions(self) -> list[str]:
        """What a reader must know before quoting it: not converged, mock data, a poor fit."""

    @abstractmethod
    def row(self) -> dict[str, float | str | bool]:
        """Its few headline numbers, as one row of a sweep's table."""

    @abstractmethod
    def table(self) -> Table:
        """Counts and their intervals against M_V."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw its main figure on `ax`, or by default on new axes, and return those axes."""

    @abstractmethod
    def section(self) -> Section:
        """All its figures and tables, with the rows of input that were dropped and why."""

    @abstractmethod
    def citations(self) -> list[str]:
        """What to cite for it."""

    @classmethod
    def compare(cls, cases: Sequence[tuple[Mapping[str, Any], Self]]) -> Section:
        """Return the report's section on a whole sweep, from (swept values, result) pairs."""
        return Section()

    def save(self, path: str | Path) -> None:
        """Write an archive of this result alone.

        Parameters
        ----------
        path
            The HDF5 file to write, or to replace. ``hpcmdf.load(path)[result.kind]`` reads it.
        """
        from hpcmdf.archive.writing import save_result  # loads h5py

        spec = ResultSpec(self.kind, self.kind, {}, self.settings)
        labels = {name: vars(label) for name, label in analysis_of(self.kind).datasets.items()}
        save_result(Path(path), spec, self.data, self.seed, labels)

    def __repr__(self) -> str:
        return "\n".join([self.answer(), *(f"Caution: {text}" for text in self.cautions())])
