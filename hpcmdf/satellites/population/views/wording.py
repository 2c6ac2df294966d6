"""A population fit's answer, and what a reader must know before quoting it."""

from collections.abc import Iterator

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import unpack_json
from hpcmdf.satellites.forecast.views import survey_title
from hpcmdf.satellites.observed.sample import LIKELY, SUSPECT
from hpcmdf.satellites.population.result import PopulationPosterior

_PRIOR_KEYS = {"log_size": "size"}


def survey_names(fit: PopulationPosterior) -> list[str]:
    return [survey_title(survey["name"]) for survey in fit.settings["surveys"]]


def definition(fit: PopulationPosterior) -> str:
    """Return the words that say which satellites are counted, apart from their magnitudes."""
    domain = fit.domain
    return (
        f"{domain.inner_radius:g} to {domain.outer_radius:g} kpc from the Galactic centre, with"
        f" half-light radii of {domain.smallest:g} to {domain.largest:g} pc"
    )


def answer(fit: PopulationPosterior) -> str:
    low, median, high = percentiles(fit.n_brighter_than(fit.domain.faintest))
    sample = f"{len(fit.observed('m_v'))} {'' if fit.settings['satellites'] else 'known in 2018 '}"
    subject = "A model that fits badly gives" if fit.failed_checks else "The Milky Way has"
    return (
        f"{subject} {median:,} (68%: {low:,} to {high:,}) satellites brighter than"
        f" M_V = {fit.domain.faintest:g}, {definition(fit)}. This is fitted to {sample}through the"
        f" selection of {' + '.join(survey_names(fit))}."
    )


def cautions(fit: PopulationPosterior) -> Iterator[str]:
    if not fit.converged:
        yield f"Not converged. {fit.verdict}"
    for check in fit.failed_checks:
        yield (
            f"The model does not reproduce the satellites' {check} (p < 0.005), so the count's"
            " interval is too narrow. Check that the surveys are those that found this sample."
        )
    for name in fit.pressing_on_prior:
        key = _PRIOR_KEYS.get(name, name)
        yield f"The fit presses on the ends of `priors.{key}`. Widen it, and compare the counts."
    yield from _about_the_sample(fit)
    yield from _about_the_surveys(fit)


def _about_the_sample(fit: PopulationPosterior) -> Iterator[str]:
    if not fit.settings["satellites"]:
        yield "These are the satellites known in 2018. For today's count, give `satellites`."
    if (of_lmc := fit.observed("p_lmc") @ fit.observed("p_galaxy")) > 0:
        yield (
            f"{of_lmc:.2g} satellites are given to the LMC. They count once, and none is added for"
            " those of the LMC that were missed. `lmc: false` fits them too, and raises the count."
        )
    if (p_galaxy := fit.observed("p_galaxy")).min() < 1:
        yield (
            f"{np.sum(p_galaxy < 1)} satellites are candidates, of which"
            f" {p_galaxy[p_galaxy < 1].sum():.2g} are taken to be galaxies."
        )
    if fit.observed("sizes_assumed")[0] and fit.observed("sizes_matter")[0]:
        yield (
            "Detection depends on size, but the table has under five sizes. Those of the DELVE"
            " census are assumed where `priors` sets none. Give the table a `size` column."
        )
    if fit.domain.brightest < fit.domain.complete_to < fit.observed("m_v").min():
        yield (
            f"No satellite is as bright as M_V = {fit.domain.complete_to:g}, though all such are"
            " taken to be known. Add the classical ones to the table, or set `brightest`."
        )
    for _, reason, _ in unpack_json(fit.data["observed/dropped"]):
        if reason.startswith(SUSPECT):
            yield f"Left out, {reason}."


def _about_the_surveys(fit: PopulationPosterior) -> Iterator[str]:
    expected = fit.data["predicted_finds"][()].mean(axis=0)
    for name, found, mean in zip(
        survey_names(fit), fit.observed("found_by").T, expected, strict=True
    ):
        if not found.any() and mean > 3:
            yield (
                f"No satellite is listed as found by {name}, where {mean:.0f} are expected. If it"
                " did find some, check its name against the satellites' survey column."
            )
    if (outside := fit.observed("outside")).sum() >= 4:
        names = ", ".join(name.decode() for name in fit.observed("name")[outside])
        yield (
            f"These lie outside the surveys that are said to have found them: {names}. The count"
            " is too high if the footprints are too small."
        )
    if len(overlooked := unpack_json(fit.data["observed/overlooked"])) >= 3:
        yield (
            f"The surveys would almost surely have found {', '.join(overlooked)}, but the table"
            " does not say that they did. Fill in the survey column, or set `complete_to`."
        )
    if fit.observed("by_position").any():
        yield (
            "The table does not say which survey found each satellite, so the sample is those that"
            f" a survey had a {LIKELY:.0%} chance or more to find."
        )
