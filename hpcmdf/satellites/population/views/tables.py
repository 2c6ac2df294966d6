"""The tables of a population fit."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import unpack_json
from hpcmdf.satellites.population.result import PopulationPosterior
from hpcmdf.satellites.population.views import wording

if TYPE_CHECKING:
    from astropy.table import Table

_PERCENTS = {"p025": 2.5, "p16": 16, "median": 50, "p84": 84, "p975": 97.5}
_PARAMETER_NAMES = {
    "slope": "Luminosity slope (dex/mag)",
    "core": "Core radius (kpc)",
    "log_size": "Size at magnitude -6 (log pc)",
    "size_slope": "Size slope (dex/mag)",
    "size_scatter": "Size scatter (dex)",
}


def _table(columns: dict[str, Any], caption: str, **formats: str) -> Table:
    from astropy.table import Table

    return captioned(Table(columns), caption, **formats)


def _interval(draws: Any, prefix: str = "") -> dict[str, np.ndarray]:
    names = (prefix + name for name in ("p16", "median", "p84"))
    return dict(zip(names, percentiles(draws), strict=True))


def luminosity_function(fit: PopulationPosterior) -> Table:
    domain = fit.domain
    m_v = np.append(np.arange(np.ceil(domain.complete_to), domain.faintest), domain.faintest)
    limits = percentiles(fit.n_brighter_than(m_v), list(_PERCENTS.values()))
    return _table(
        {"m_v": m_v, "observed": fit.n_observed(m_v), **dict(zip(_PERCENTS, limits, strict=True))},
        f"Satellites at least as bright as M_V, {wording.definition(fit)}. Those observed are the"
        " fitted sample, and not all that are known.",
        m_v=".1f",
    )


def parameters(fit: PopulationPosterior) -> Table:
    names = [_PARAMETER_NAMES[name] for name in fit.shape._fields]
    fitted = [name in fit.free_parameters for name in fit.shape._fields]
    columns = {"parameter": names, **_interval(np.transpose(fit.shape)), "fitted": fitted}
    caption = "The shape of the population."
    return _table(columns, caption, p16=".3f", median=".3f", p84=".3f")


def surveys(fit: PopulationPosterior) -> Table:
    names = wording.survey_names(fit)
    columns = {
        "survey": names,
        "area": fit.observed("area")[: len(names)],
        "observed": fit.observed("found_by").sum(axis=0),
        **_interval(fit.data["predicted_finds"][()], "predicted_"),
    }
    caption = (
        f"Each survey's area in square degrees, and its finds fainter than M_V ="
        f" {fit.domain.complete_to:g}: those observed, and those that the fit predicts."
    )
    return _table(columns, caption, area=".0f")


def predictive_checks(fit: PopulationPosterior) -> Table:
    return _table(
        {"check": list(fit.predictive_p), "p_value": list(fit.predictive_p.values())},
        "The share of simulated samples that differ from the model as much as the real one does.",
        p_value=".3f",
    )


def satellites(fit: PopulationPosterior) -> Table:
    names = np.array(wording.survey_names(fit))
    columns = {
        "name": [name.decode() for name in fit.observed("name")],
        "m_v": fit.observed("m_v"),
        "distance_kpc": fit.observed("distance"),
        "size_pc": fit.observed("size"),
        "found_by": ["+".join(names[found]) or "classical" for found in fit.observed("found_by")],
        "p_lmc": fit.observed("p_lmc"),
        "p_galaxy": fit.observed("p_galaxy"),
    }
    return _table(columns, "The satellites that were fitted.", distance_kpc=".0f", size_pc=".0f")


def dropped(fit: PopulationPosterior) -> Table | None:
    if not (rows := unpack_json(fit.data["observed/dropped"])):
        return None
    columns = zip(["source", "reason", "rows"], zip(*rows, strict=True), strict=True)
    return _table(dict(columns), "Rows of input that were left out.")
