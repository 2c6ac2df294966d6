"""`Stars`, the sample that a fit is given, and the checks that its values are metallicities.

Files, arrays, mocks and simulations all become `Stars`. The checks tell measurements from a
catalogue's markers for "missing", such as -9.99, and refuse a column of some other quantity.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables import Tally

PER_STAR = ("feh", "feh_err", "weights", "groups", "membership", "id")
"""The values that each star may have. Sources and `Stars` use the same names for them."""

FEH_RANGE = (-9.0, 3.0)
"""No star lies outside these, in dex. Catalogues put their markers for "missing" there."""
LARGEST_ERROR = 9.0
"""An error of this many dex or more is taken as a marker for "missing"."""

_STRAY_SHARE = 0.05
"""Up to this share of a column may be impossible values, which are put down to failed fits."""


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
    """Rows by the reason for dropping them, in the order in which the cuts were made."""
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

    def keep(self, mask: np.ndarray, reason: str) -> Stars:
        """Return the stars that `mask` marks, and count the others as dropped for `reason`."""
        lost = len(mask) - int(np.count_nonzero(mask))
        dropped = {**self.dropped, reason: self.dropped.get(reason, 0) + lost}
        if lost == len(mask):
            raise none_left(self.source, Tally(self.rows, dropped))
        arrays = {name: getattr(self, name) for name in PER_STAR} if lost else {}
        kept = {name: array[mask] for name, array in arrays.items() if array is not None}
        return replace(self, dropped=dropped, **kept)


def none_left(source: str, tally: Tally) -> InputError:
    cure = " Check the columns and the cuts." if tally.rows else ""
    return InputError(f"There are no stars to fit in {source}. {tally}{cure}")


def possible_feh(feh: np.ndarray) -> np.ndarray:
    return (feh > FEH_RANGE[0]) & (feh < FEH_RANGE[1])


def possible_errors(errors: np.ndarray) -> np.ndarray:
    return np.abs(errors) < LARGEST_ERROR


def require_feh(feh: np.ndarray, label: str) -> None:
    """Refuse values that are plainly not [Fe/H]."""
    possible = possible_feh(feh)
    measured = feh[possible]
    strays = _strays(feh[~possible], len(measured))
    if strays.size:
        cause = f"{strays.size:,} of its values, such as {strays[0]:g}, are impossible"
    elif measured.size and not -6 < (median := _typical(measured)) < 0.7:
        cause = f"its median is {median:.3g}"
    elif measured.size >= 5 and measured.min() >= 0:
        cause = "none of its values is negative"
    else:
        return
    raise InputError(
        f"{label} does not look like [Fe/H]: {cause}. "
        "Give log10 of the iron abundance over the Sun's, which is mostly between -4 and 0."
    )


def require_errors(errors: np.ndarray, label: str) -> None:
    """Refuse values that are plainly not errors of [Fe/H]."""
    possible = possible_errors(errors)
    measured = errors[possible]
    strays = _strays(errors[~possible], len(measured))
    if strays.size or (measured.size and _typical(measured) > 1):
        typical = np.median(np.concatenate([measured, strays]))
        raise InputError(
            f"{label} does not look like the error of [Fe/H]: its median is {typical:.3g}. "
            "Give standard deviations in dex, which are mostly below 0.5."
        )


def _typical(values: np.ndarray) -> float:
    """Return the median, of an evenly spaced sample if there are very many values."""
    return np.median(values[:: 1 + len(values) // 100_000])


def _strays(impossible: np.ndarray, n_possible: int) -> np.ndarray:
    """Return the impossible values that suggest that the column holds another quantity.

    Markers for "missing" do not count. If the rest are only a few, none is returned.
    """
    values, counts = np.unique(impossible[np.isfinite(impossible)], return_counts=True)
    size = np.abs(values)
    # 9, -9.99, 99.99, -100, -9999 and their kin lie at or just under a power of ten.
    power = 10.0 ** np.round(np.log10(size))
    gap = power - size
    is_marker = (size > 1e9) | np.isin(np.round(gap, 6), [0, 1, 0.1, 0.01, 0.001, 0.0001])
    if np.count_nonzero(~is_marker) == 1 and n_possible:
        return values[:0]  # One value, however often it comes, is this catalogue's own marker.
    strays = np.repeat(values[~is_marker], counts[~is_marker])
    return strays if strays.size > _STRAY_SHARE * (strays.size + n_possible) else values[:0]
