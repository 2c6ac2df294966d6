"""How often the walk tries each move and each bin. These set its speed, never its answer."""

import numpy as np

from hpcmdf.mdf.kernel.state import MAX_COUNT, TICKETS

MOVE_ODDS = {  # Without a refit, and with one.
    "recount": (50, 55),
    "shift_offset": (25, 12),
    "exchange_light": (10, 20),
    "relight_main": (10, 6),
    "swap_main": (4, 6),
    "rescale": (1, 1),
    "replace_main": (8, 1),
    "shift_relation": (2, 6),
}


def bin_lottery(shares: np.ndarray, n_stars: float) -> np.ndarray:
    """(2, ticket): the bin that each draws, from one galaxy's share of the host's light in each.

    Mixing is slowest where the stars feel single galaxies, so those bins hold more tickets.
    """
    leverage = np.where(shares < 1.3, shares, 0.02) * np.sqrt(n_stars)
    can_matter = np.minimum(1, shares * MAX_COUNT * np.sqrt(n_stars) / 30)
    tickets = (np.arange(TICKETS) + 0.5) / TICKETS
    return np.array(
        [
            np.searchsorted(np.cumsum(odds) / odds.sum(), tickets)
            for odds in (1 + np.sqrt(leverage), 0.02 + 3 * can_matter + leverage**0.33)
        ]
    )


def refit_share_for(stars: float) -> float:
    """The share of steps that refit, when the walk feels this many stars."""
    return float(np.interp(np.log10(max(stars, 1)), [2, 3, 4, 6], [0, 0.04, 0.3, 0.45]))
