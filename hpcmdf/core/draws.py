"""Posterior draws in a form that ArviZ, corner, NumPy and astropy all take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hpcmdf.hints import Table


class Draws(dict[str, np.ndarray]):
    """Equally weighted posterior draws: for each named quantity, an array of (chain, draw).

    Pass it as it is to `arviz.summary` or `corner.corner`. As a NumPy array it has a row for
    each draw and a column for each name.
    """

    @classmethod
    def of_chains(cls, columns: Mapping[str, np.ndarray], lengths: np.ndarray) -> Draws:
        """Split columns that hold one chain after another, and cut all chains to the shortest."""
        rows = np.add.outer(np.cumsum(lengths) - lengths, np.arange(lengths.min()))
        return cls({name: np.asarray(column, float)[rows] for name, column in columns.items()})

    @property
    def columns(self) -> list[str]:
        """The names, which corner takes as its labels."""
        return list(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.stack([values.ravel() for values in self.values()], axis=1, dtype=dtype)

    def table(self) -> Table:
        """An astropy table with a row for each draw. Its `to_pandas()` gives a DataFrame."""
        from astropy.table import Table

        return Table(np.asarray(self), names=self.columns)
