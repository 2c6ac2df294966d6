"""The real accretion histories of the Auriga haloes (Riley et al. 2025, Shipp et al. 2025)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.mdf.relation import magnitude

COLUMNS = (
    "halo", "level", "id", "morphology", "log_mass", "particles", "bound", "pericentre",
    "apocentre", "lookback", "distance", "preprocessed", "match", "match_quality",
)  # fmt: skip
"""The published table describes its columns only in comments."""
LEVEL = 4
"""The resolution at which all the haloes were simulated."""
MOST_BOUND = 0.5
"""A progenitor counts as destroyed if less than this share of its stars is still bound to it."""
MASS_TO_LIGHT = 2.0
"""The table gives stellar masses, which this ratio in solar units turns into V luminosities."""


class AccretionHistory(NamedTuple):
    """The destroyed progenitors of one halo, from the brightest to the faintest."""

    m_v: tuple[float, ...]
    """The absolute magnitude of each one's debris."""
    lookback: tuple[float, ...]
    """When each was accreted, in Gyr ago, or NaN if the table does not say."""


def read_histories(path: str | Path) -> dict[int, AccretionHistory]:
    """Read the destroyed progenitors of each Auriga halo.

    Parameters
    ----------
    path : str or Path
        The published table, riley2025-shipp2025-combined-tables.txt.

    Returns
    -------
    dict
        Each halo's history, by the halo's number in Auriga.
    """
    table = tables.read_table(path, names=COLUMNS)
    halo, level, log_mass, bound, lookback = (
        tables.numbers(table, name) for name in ("halo", "level", "log_mass", "bound", "lookback")
    )
    valid = (halo >= 0) & (log_mass > 0) & (log_mass < 12) & (bound >= 0) & (bound <= 1)
    if not valid.all():
        raise InputError(
            f"{path}, row {np.argmin(valid) + 1}: columns 1, 5 and 7 must hold the halo's number, "
            "log10 of the stellar mass and the bound fraction. Use the table as it was published."
        )
    rows = np.flatnonzero((level == LEVEL) & (bound < MOST_BOUND))
    if not len(rows):
        raise InputError(f"{path} has no destroyed progenitor at level {LEVEL}. Check column 2.")
    halo, lookback = halo[rows], lookback[rows]
    m_v = magnitude(log_mass[rows] + np.log10((1 - bound[rows]) / MASS_TO_LIGHT))
    histories = {}
    for number in np.unique(halo):
        own = np.flatnonzero(halo == number)
        own = own[np.argsort(m_v[own], kind="stable")]
        histories[int(number)] = AccretionHistory(
            tuple(m_v[own].tolist()), tuple(lookback[own].tolist())
        )
    return histories
