"""The functions that users call. They take the settings of a config, and save nothing."""

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from hpcmdf.config.campaign import Point, cases_of
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import validate
from hpcmdf.engine.pools.launch import MOST_WORKERS
from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from hpcmdf.loading.archive import Archive
    from hpcmdf.mdf.result import MdfFit
    from hpcmdf.satellites.realizations.views.census import Census


def fit_mdf(
    feh: Any,
    *,
    m_v: Any = None,
    m_v_err: Any = None,
    feh_err: Any = None,
    weights: Any = None,
    window: tuple[float, float] | None = None,
    relation: str | Mapping[str, float] | None = None,
    shape: Any = None,
    seed: int = 0,
    workers: int = 1,
    **settings: Any,
) -> MdfFit:
    """Count the galaxies whose stars make up a metallicity distribution (Deason et al. 2023).

    Parameters
    ----------
    feh
        [Fe/H] of each star: an array, a column or a series. Missing values are dropped and
        counted. Or a config's `stars:` block, such as ``{"file": "stars.fits", "feh": "FEH"}``.
    m_v, m_v_err
        Absolute V magnitude of all the light that the stars sample, which is required, and its
        error, by default 0.1.
    feh_err, weights
        One for each star. Errors are convolved unless ``convolve_errors=False``.
    window
        Fit only the stars between these two [Fe/H]. By default, all of them.
    relation
        Of luminosity to metallicity: "dwarfs" (the default), "destroyed", "auriga", or your own.
    shape
        Each galaxy's MDF: "gaussian" (the default), "leaky-box" or "extra-gas".
    seed
        The same seed gives the same numbers, here or in a config, with any number of workers.
    workers
        Processes to use.
    **settings
        Any other setting of `kind: mdf`, such as ``sampler={"replicas": 8}``.

    Examples
    --------
    >>> fit = fit_mdf(feh, m_v=-13.4)
    >>> fit.converged, fit.n_brighter_than(-9), fit.table(), fit.plot()
    """
    stars = dict(feh) if isinstance(feh, Mapping) else {"feh": feh}
    stars |= _given(feh_err=feh_err, weights=weights)
    settings |= _given(m_v=m_v, m_v_err=m_v_err, window=window, relation=relation, shape=shape)
    return compute("mdf", {"stars": stars, **settings}, seed=seed, workers=workers)


def count_satellites(
    hosts: Any = None,
    *,
    pointings: int | None = None,
    outer_radius: Any = None,
    surveys: Any = None,
    seed: int = 0,
    workers: int = 1,
    **settings: Any,
) -> Census:
    """Count the Milky Way's satellites from the few that surveys have found (Newton et al. 2018).

    Parameters
    ----------
    hosts
        A list of (n, 3) arrays of tracers in host-centred kpc, which are used as they are, or of
        catalogues as in a config. By default, five synthetic hosts.
    pointings
        Realizations for each host and each of six observers, by default 1,000.
    outer_radius
        Count out to this distance, in kpc or with a unit. By default 300 kpc.
    surveys
        By default ``["sdss", "des"]``.
    seed
        The same seed gives the same numbers, here or in a config, with any number of workers.
    workers
        Processes to use.
    **settings
        Any other setting of `kind: satellites`, such as ``halo_mass=1.5e12``.

    Examples
    --------
    >>> census = count_satellites()
    >>> census.n_brighter_than(0), census.table(), census.plot()
    """
    settings |= _given(hosts=hosts, pointings=pointings, outer_radius=outer_radius, surveys=surveys)
    return compute("satellites", settings, seed=seed, workers=workers)


def compute(kind: str, settings: Mapping[str, Any], *, seed: int = 0, workers: int = 1) -> Any:
    """Run one analysis of any kind, from the settings that its config would hold."""
    from hpcmdf.engine.in_memory import compute_case

    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    if not isinstance(workers, Integral) or not 1 <= int(workers) <= MOST_WORKERS:
        raise InputError(f"workers must be from 1 to {MOST_WORKERS}, not {workers!r}.")
    analysis = analysis_of(kind)
    (case,) = cases_of([Point(kind, kind, validate(analysis.settings, settings), {})])
    data = compute_case(case, int(seed), int(workers))
    return analysis.result(case.spec.settings, data, int(seed))


def load(path: str | Path) -> Archive:
    """The results in a run's folder, or in an archive, by the names of their analyses.

    ``load("run")["fornax"]`` is the object that `fit_mdf` or `count_satellites` returns. For an
    analysis with a sweep it is a `Sweep` of them, with ``.at(relation="dwarfs")`` and ``.table()``.
    A run that is still going gives what it has finished, and lists the rest in ``.unfinished``.
    """
    from hpcmdf.loading.archive import load

    return load(path)


def _given(**settings: Any) -> dict[str, Any]:
    """Defaults are left to the settings, which state them once."""
    return {name: value for name, value in settings.items() if value is not None}
