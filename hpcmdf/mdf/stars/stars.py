"""The stars to fit, with a count of the rows that were dropped."""

from dataclasses import dataclass, field, replace

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables import Tally

PER_STAR = ("feh", "feh_err", "weights", "groups", "membership", "id")
"""The values that each star may have. Sources and `Stars` use the same names for them."""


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
    groups: np.ndarray | None = None
    """Each star's label as text. An unlabelled star has ""."""
    membership: np.ndarray | None = None
    """Each star's chance of being a member, from 0 to 1."""
    id: np.ndarray | None = None
    """The user's IDs, as text or int64. If none were given, they are the rows' numbers in the
    file (from 1) or the indices in the arrays (from 0). Mock stars have none."""
    cautions: tuple[str, ...] = ()
    """What the user should know about these stars, in whole sentences."""

    def keep(self, mask: np.ndarray, rule: str) -> Stars:
        """The stars that `mask` marks. The others are counted as dropped for `rule`."""
        lost = len(mask) - int(np.count_nonzero(mask))
        dropped = {**self.dropped, rule: self.dropped.get(rule, 0) + lost}
        if lost == len(mask):
            raise none_left(self.source, Tally(self.rows, dropped))
        arrays = {name: getattr(self, name) for name in PER_STAR if lost}
        kept = {name: array[mask] for name, array in arrays.items() if array is not None}
        return replace(self, dropped=dropped, **kept)


def none_left(source: str, tally: Tally) -> InputError:
    cure = " Check the columns and the cuts." if tally.rows else ""
    return InputError(f"There are no stars to fit in {source}. {tally}{cure}")
