"""Plans the fit of any stars under either model, and says what it is likely to cost."""

from hpcmdf.core.work import Unit
from hpcmdf.inference.replicas import Planner
from hpcmdf.mdf.deason import rounds as deason
from hpcmdf.mdf.settings import FitOptions, FitSettings

DISK_BYTES = 1e6
_JOINING_SECONDS = 0.3


def fit_rounds(key_prefix: str, settings: FitSettings, prepared: Unit) -> Planner[list[Unit]]:
    """Fit the stars of a unit that returns `prepare`'s arrays. Returns the fit's output."""
    return deason.fit_rounds(key_prefix, settings, prepared)


def fit_seconds(options: FitOptions, n_stars: float) -> float:
    """The likely CPU time of a fit's first round."""
    return options.sampler.replicas * deason.replica_seconds(options, n_stars) + _JOINING_SECONDS


def units_of_fit(options: FitOptions) -> int:
    """About how many units a fit's first round has."""
    return 2 * options.sampler.replicas + 3
