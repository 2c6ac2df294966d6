"""Plans the fit of any stars under either model, and says what it is likely to cost."""

from hpcmdf.core.work import RoundsOf, Unit
from hpcmdf.mdf.deason import rounds as deason
from hpcmdf.mdf.flexible import rounds as flexible
from hpcmdf.mdf.flexible.rounds import Samples
from hpcmdf.mdf.flexible.settings import SampleOptions
from hpcmdf.mdf.settings import FitOptions, FitSettings

DISK_BYTES = 1.5e6
_JOINING_SECONDS = 0.2


def fit_rounds(
    key_prefix: str, settings: FitSettings, stars: Unit | Samples
) -> RoundsOf[list[Unit]]:
    """Fit the stars of a unit that returns `prepare`'s arrays, or of several such samples.

    Returns the fit's output.
    """
    if isinstance(stars, Unit):
        stars = {"stars": (stars, SampleOptions(window=settings.window))}
    if settings.model == "flexible":
        return flexible.fit_rounds(key_prefix, settings, stars)
    ((prepared, _),) = stars.values()
    return deason.fit_rounds(key_prefix, settings, prepared)


def fit_seconds(options: FitOptions, n_stars: float, n_groups: int = 1) -> float:
    """The likely CPU time of a fit's first round."""
    if options.model == "flexible":
        replica = flexible.replica_seconds(options.sampler, n_groups)
    else:
        replica = deason.replica_seconds(options, n_stars)
    return options.sampler.replicas * replica + _JOINING_SECONDS


def units_of_fit(options: FitOptions) -> int:
    """About how many units a fit's first round has."""
    return 2 * options.sampler.replicas + 3
