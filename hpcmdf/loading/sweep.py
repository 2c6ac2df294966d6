"""`Sweep`, which `hpcmdf.load` and the Python functions return for an analysis with a `sweep`."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any, Self

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.result import Result
from hpcmdf.errors import did_you_mean
from hpcmdf.hints import Table

MOST_LISTED = 12


class NotFound(KeyError):
    """There is no such result. Unlike a plain KeyError, it prints its message without quotes."""

    def __str__(self) -> str:
        return self.args[0]


class Sweep:
    """The results of one analysis at each combination of its swept settings.

    Iterating gives the finished results in the sweep's order, with its last key changing fastest.
    """

    def __init__(
        self,
        cases: Sequence[tuple[Mapping[str, Any], Result]],
        unfinished: Sequence[tuple[ResultSpec, str]] = (),
    ) -> None:
        self.cases = cases
        """A pair for each finished result: its swept values, and the result."""
        self.unfinished = unfinished
        """A pair for each other result: what it would have been, and why it is missing."""
        self.keys = list(cases[0][0])

    def __iter__(self) -> Iterator[Result]:
        return (result for _, result in self.cases)

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [result for _, result in self.cases[index]]
        return self.cases[index][1]

    @property
    def converged(self) -> bool:
        """Whether every finished result converged."""
        return all(result.converged for result in self)

    def at(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Result | Self:
        """Pick results by their swept values.

        Parameters
        ----------
        values, **named
            A value for some or all of the swept keys. Give a dotted key by its last part, as in
            ``at(mock=3)``, or whole, as in ``at({"stars.mock": 3})``.

        Returns
        -------
        Result or Sweep
            The one result or, if some keys were left out, the smaller sweep over those.
        """
        asked = as_in_a_config({**(values or {}), **named})
        wanted = {self._key(key): value for key, value in asked.items()}

        def matches(at: Mapping[str, Any], settings: Mapping[str, Any]) -> bool:
            return all(
                _same(value, at[key]) or _same(value, _setting(settings, key))
                for key, value in wanted.items()
            )

        cases = [(at, result) for at, result in self.cases if matches(at, result.settings)]
        missing = [(spec, why) for spec, why in self.unfinished if matches(spec.at, spec.settings)]
        if not cases and missing:
            raise NotFound(f"{missing[0][0]} has no result: {missing[0][1]}")
        if not cases:
            raise NotFound(f"The sweep has no result at {wanted}. It has {self._swept_values()}.")
        if len(wanted) == len(self.keys):
            return cases[0][1]
        free = [key for key in self.keys if key not in wanted]
        return type(self)([({key: at[key] for key in free}, each) for at, each in cases], missing)

    def table(self) -> Table:
        """Return a table with a row for each result: its swept values, then its main numbers."""
        from astropy.table import Table

        table = Table(rows=[result.row() for result in self])
        for position, key in enumerate(self.keys):
            values = [at[key] for at, _ in self.cases]
            if not all(isinstance(value, Real) for value in values):
                values = [_text(value) for value in values]
            if key in table.colnames:
                table.rename_column(key, f"{key} (result)")
            table.add_column(values, name=key, index=position)
        return table

    def __repr__(self) -> str:
        text = f"A sweep of {len(self)} results, over {self._swept_values()}."
        if unconverged := sum(not result.converged for result in self):
            text += f" Not converged: {unconverged}."
        if self.unfinished:
            text += f" Unfinished: {len(self.unfinished)} more."
        return text

    def _key(self, name: str) -> str:
        found = [name] if name in self.keys else [k for k in self.keys if k.endswith(f".{name}")]
        if len(found) > 1:
            raise NotFound(f"{name!r} could be any of {found}. Write at({{{found[0]!r}: ...}}).")
        if not found:
            raise NotFound(f"{name!r} is not swept. {did_you_mean(name, self.keys)}")
        return found[0]

    def _swept_values(self) -> str:
        axes = []
        for key in self.keys:
            values = list(dict.fromkeys(_text(at[key]) for at, _ in self.cases))
            if len(values) > MOST_LISTED:
                values[2:-1] = ["..."]
            axes.append(f"{key} = {', '.join(values)}")
        return "; ".join(axes)


def as_in_a_config(swept: Any) -> Any:
    """A sweep's arrays, ranges, quantities and paths, as the plain values that name its results."""
    if isinstance(swept, Mapping):
        return {key: as_in_a_config(value) for key, value in swept.items()}
    if isinstance(swept, PathLike) or (getattr(swept, "isscalar", False) and swept.unit):
        return str(swept)
    if getattr(swept, "ndim", None) == 0:
        return swept.item()
    if isinstance(swept, Iterable) and not isinstance(swept, str):
        return [as_in_a_config(value) for value in swept]
    return swept


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _setting(value: Any, key: str) -> Any:
    """Return a setting as validated, so that `at` can find "300 kpc" by the number 300.

    A missing setting gives NaN, which equals nothing.
    """
    try:
        for part in key.split("."):
            if isinstance(value, list):  # A lone item may have been written in place of a list.
                value = value[int(part)] if part.isdecimal() else value[0][part]
            else:
                value = value[part]
    except LookupError, TypeError:
        return math.nan
    return value


def _same(asked: Any, stored: Any) -> bool:
    if isinstance(asked, Real) and isinstance(stored, Real):
        return math.isclose(asked, stored, rel_tol=1e-14)
    if isinstance(asked, list) and isinstance(stored, list):
        return len(asked) == len(stored) and all(map(_same, asked, stored, strict=True))
    return bool(asked == stored)
