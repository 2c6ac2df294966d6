"""The stars to fit, with a count of the rows that were dropped."""

from dataclasses import dataclass, field, replace

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables import Tally


@dataclass(frozen=True, eq=False)
class Stars:
    """One or more stars, all with finite values and positive weights."""

    feh: np.ndarray
    feh_err: np.ndarray | None
    weights: np.ndarray | None
    source: str
    rows: int
    """How many rows there were before any was dropped."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows by the reason for dropping them, in the order in which the rules were applied."""
    mock: bool = False

    def keep(self, mask: np.ndarray, rule: str) -> Stars:
        """The stars that `mask` marks. The others are counted as dropped for `rule`."""
        lost = len(mask) - int(np.count_nonzero(mask))
        dropped = {**self.dropped, rule: self.dropped.get(rule, 0) + lost}
        if lost == len(mask):
            raise none_left(self.source, Tally(self.rows, dropped))
        if not lost:
            return replace(self, dropped=dropped)
        return replace(
            self,
            feh=self.feh[mask],
            feh_err=None if self.feh_err is None else self.feh_err[mask],
            weights=None if self.weights is None else self.weights[mask],
            dropped=dropped,
        )


def none_left(source: str, tally: Tally) -> InputError:
    cure = " Check the columns and the cuts." if tally.rows else ""
    return InputError(f"There are no stars to fit in {source}. {tally}{cure}")
