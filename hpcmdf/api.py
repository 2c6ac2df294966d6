"""The functions that users call. They take the settings of a config, and save nothing."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcmdf.config.campaign import expand, planned_results
from hpcmdf.config.config_file import WrittenAnalysis
from hpcmdf.config.public_data import data_set, require_downloaded
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import validate
from hpcmdf.core.yamlfile import Document
from hpcmdf.engine.in_memory import UnitComputer, compute_results
from hpcmdf.engine.pools.launch import MOST_WORKERS
from hpcmdf.errors import InputError
from hpcmdf.loading import archive
from hpcmdf.loading.sweep import Sweep, as_in_a_config
from hpcmdf.mdf.analysis import flexible_model
from hpcmdf.mdf.settings import MdfSettings
from hpcmdf.mdf.views.fit import MdfFit
from hpcmdf.satellites.population.views import PopulationFit
from hpcmdf.satellites.realizations.views import Census

if TYPE_CHECKING:
    from hpcmdf.mdf.flexible.model import FlexibleModel


def fit_mdf(
    feh: Any = None,
    *,
    m_v: Any = None,
    m_v_err: Any = None,
    feh_err: Any = None,
    weights: Any = None,
    groups: Any = None,
    membership: Any = None,
    model: str | None = None,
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
        Leave it out to fit several ``samples=``.
    m_v, m_v_err
        Absolute V magnitude of all the light that the stars sample, which is required, and its
        error, by default 0.1.
    feh_err, weights
        One for each star. Errors are convolved unless ``convolve_errors=False``.
    groups
        A label for each star, such as the clump of its orbit. None, NaN or "" is unlabelled.
    membership
        Each star's chance, from 0 to 1, of being a member and not a contaminant.
    model
        "flexible" (the default), for real stars, or "deason", the paper's.
    window
        Fit only the stars between these two [Fe/H]. By default, all of them.
    relation
        Of luminosity to metallicity: "dwarfs" (the default), "destroyed", "auriga", or your own.
    shape
        Each galaxy's MDF: "gaussian", "leaky-box" or "extra-gas". It selects the paper's model.
    seed
        The same seed gives the same numbers, here or in a config, with any number of workers.
    workers
        Processes to use.
    **settings
        Any other setting of `kind: mdf`, such as ``known=`` or ``id=``. With
        ``sweep={"relation": ["dwarfs", "destroyed"]}``, a `Sweep` of fits is returned.

    Returns
    -------
    MdfFit
        The posterior of the progenitors, with its checks, tables and figures.

    Examples
    --------
    >>> fit = fit_mdf(feh, m_v=-13.4)
    >>> fit.converged, fit.n_brighter_than(-9), fit.table(), fit.plot()
    """
    settings |= _given(m_v=m_v, m_v_err=m_v_err, window=window, relation=relation, shape=shape)
    settings |= _given(model=model, feh_err=feh_err, weights=weights)
    settings |= _given(groups=groups, membership=membership)
    return compute("mdf", _with_stars(feh, settings), seed=seed, workers=workers)


def mdf_model(feh: Any = None, *, seed: int = 0, **settings: Any) -> FlexibleModel:
    """Build the model that `fit_mdf` samples, to give to a sampler of your own.

    Parameters
    ----------
    feh, **settings
        As for `fit_mdf`.
    seed
        Used only if the stars are a mock.

    Returns
    -------
    FlexibleModel
        With `log_likelihood`, `log_prior`, `prior_transform`, `ndim` and `parameter_names`.

    Examples
    --------
    >>> model = mdf_model(feh, m_v=-13.4)
    >>> sampler = dynesty.NestedSampler(model.log_likelihood, model.prior_transform, model.ndim)
    """
    return flexible_model(validate(MdfSettings, _with_stars(feh, settings)), UnitComputer(seed))


def _with_stars(feh: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a fit, with the keywords that describe its stars in their own block."""
    of_stars = ("feh_err", "weights", "groups", "membership", "id", "repeats")
    stars = dict(feh) if isinstance(feh, Mapping) else _given(feh=feh)
    stars |= _given(**{name: keywords.get(name) for name in of_stars})
    others = {name: value for name, value in keywords.items() if name not in of_stars}
    return {"stars": stars, **others} if stars else others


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
        Any other setting of `kind: satellites`, such as ``halo_mass=1.5e12``. With
        ``sweep={"halo_mass": [1e12, 2e12]}``, a `Sweep` of censuses is returned.

    Returns
    -------
    Census
        The number of satellites against M_V, in each realization.

    Examples
    --------
    >>> census = count_satellites()
    >>> census.n_brighter_than(0), census.table(), census.plot()
    """
    settings |= _given(hosts=hosts, pointings=pointings, outer_radius=outer_radius, surveys=surveys)
    return compute("satellites", settings, seed=seed, workers=workers)


def fit_population(
    satellites: Any = None,
    surveys: Any = None,
    *,
    forecast: Any = None,
    seed: int = 0,
    workers: int = 1,
    **settings: Any,
) -> PopulationFit:
    """Fit the number, radial profile and sizes of the Milky Way's satellites (Tan et al. 2025).

    Parameters
    ----------
    satellites
        The known satellites: a file, a DataFrame, an astropy Table, or a config's block such as
        ``{"file": "satellites.csv", "candidates": 0.5}``. Distances are in kpc from the Sun, and
        half-light radii in pc. With none, the 2018 list of Newton et al. is used.
    surveys
        The searches that found them. By default ``["des-y6", "delve-dr3", "ps1"]``, which are
        those of the DELVE census.
    forecast
        Planned surveys whose new satellites are to be counted, such as "lsst".
    seed
        The same seed gives the same numbers, here or in a config, with any number of workers.
    workers
        Processes to use.
    **settings
        Any other setting of `kind: population`, such as ``priors="flat"``. With a ``sweep``, a
        `Sweep` of fits is returned.

    Returns
    -------
    PopulationFit
        The number of satellites against M_V and the population's shape, in each posterior draw.

    Examples
    --------
    >>> fit = fit_population(download("delve-census"), forecast="lsst")
    >>> fit.converged, fit.n_brighter_than(0), fit.n_new(), fit.plot()
    """
    settings |= _given(satellites=satellites, surveys=surveys, forecast=forecast)
    return compute("population", settings, seed=seed, workers=workers)


def compute(kind: str, settings: Mapping[str, Any], *, seed: int = 0, workers: int = 1) -> Any:
    """Run one analysis of any kind, from the settings that its config would hold.

    Parameters
    ----------
    kind
        Any `kind:` of a config, such as "recovery".
    settings
        The analysis's settings, with a `sweep` if you like.
    seed
        The same seed gives the same numbers, here or in a config, with any number of workers.
    workers
        Processes to use.

    Returns
    -------
    Result or Sweep
        The result or, for a sweep, one result for each combination of its values.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    if not isinstance(workers, Integral) or not 1 <= int(workers) <= MOST_WORKERS:
        raise InputError(f"workers must be from 1 to {MOST_WORKERS}, not {workers!r}.")
    analysis, values = analysis_of(kind), dict(settings)
    sweep = as_in_a_config(values.pop("sweep", None)) or {}
    call = Document(values | {"sweep": sweep})
    points = list(expand(call, (), WrittenAnalysis(kind, kind, values, sweep)))
    require_downloaded(call)
    planned = planned_results(points)
    datasets = compute_results(planned, int(seed), int(workers))
    results = [
        (each.spec.at, analysis.result(each.spec.settings, data, int(seed)))
        for each, data in zip(planned, datasets, strict=True)
    ]
    return Sweep(results) if sweep else results[0][1]


def download(name: str) -> Path:
    """Download a public data set, unless it is there already.

    Parameters
    ----------
    name
        One of those that `hpcmdf data` lists, such as "kirby2010".

    Returns
    -------
    Path
        Its file, or the first of several, in `HPCMDF_DATA` or else in `~/.cache/hpcmdf/data`.
    """
    return data_set(name).download()[0]


def load(path: str | Path) -> archive.Archive:
    """Open the results of a run, even one that is still going.

    Parameters
    ----------
    path
        A run's folder, or an archive.

    Returns
    -------
    Archive
        The results by the names of their analyses. ``load("run")["fornax"]`` is the object that
        `fit_mdf` returns, or a `Sweep` of them. What is not finished is listed in ``.unfinished``.
    """
    return archive.load(path)


def _given(**settings: Any) -> dict[str, Any]:
    """Defaults are left to the settings, which state them once."""
    return {name: value for name, value in settings.items() if value is not None}
