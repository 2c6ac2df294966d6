"""The answer of a census in words, and what a reader must know before quoting it."""

from collections.abc import Iterator

import numpy as np

from hpcmdf.core.counts import with_interval
from hpcmdf.core.work import unpack_json
from hpcmdf.satellites import paper
from hpcmdf.satellites.forecast.views import survey_title
from hpcmdf.satellites.observed.sample import SUSPECT
from hpcmdf.satellites.realizations.radial import REJECTED_BELOW
from hpcmdf.satellites.realizations.result import CensusCounts


def survey_names(census: CensusCounts) -> str:
    """Return the surveys that found the satellites, as in "SDSS + DES"."""
    return " + ".join(survey_title(survey["name"]) for survey in census.settings["surveys"])


def answer(census: CensusCounts) -> str:
    """State the count and what it rests on.

    If the satellites' distances reject the hosts' profile, it is not called the Milky Way's count.
    """
    settings = census.settings
    known = "in the catalogue" if settings["satellites"] else "known in 2018"
    sample = f"{census.n_observed(np.inf)} satellites {known} (classical, {survey_names(census)})"
    count = (
        f"{with_interval(census.total)} satellites brighter than"
        f" M_V = {census.limit:g} within {settings['outer_radius']:g} kpc"
    )
    if census.profile_is_rejected:
        return (
            f"The satellites' distances reject {_profile(census)}"
            f" ({p_value_text(census.profile_p_values[-1])}), so this is not an estimate for the"
            f" Milky Way. On that profile, the {sample} would stand for {count}."
        )
    return f"From the {sample}, on {_profile(census)}, the Milky Way has {count}."


def _profile(census: CensusCounts) -> str:
    hosts = len(census.host_names)
    counted = f"{hosts:,} {'synthetic ' * census.synthetic}host{'s' * (hosts > 1)}"
    shape = census.settings["synthetic"]
    if census.synthetic and (shape["concentration"], shape["alpha"]) == (
        paper.CONCENTRATION,
        paper.ALPHA,
    ):
        return f"the radial profile of Newton et al. ({counted})"
    return f"the radial profile of {counted}"


def p_value_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def cautions(census: CensusCounts) -> list[str]:
    return [*_about_profile(census), *_about_hosts(census), *_about_satellites(census)]


def _about_profile(census: CensusCounts) -> Iterator[str]:
    if census.profile_is_rejected:
        side, effect = ("less", "raises") if census.distance_excess[-1] < 0 else ("more", "lowers")
        yield (
            f"The tracers are {side} concentrated than the satellites, allowing for what the"
            f" surveys miss. That {effect} the faint counts. Wrong responses can look the same."
        )
    elif not census.synthetic and (rejected := census.profile_p_values[:-1] < REJECTED_BELOW).any():
        yield (
            f"The satellites' distances reject the profiles of {rejected.sum()} of the"
            f" {len(rejected)} hosts, whose counts are included. See `by_host`."
        )
    yield (
        "The interval leaves out the choice of radial profile, which can move the faint count by"
        " a factor of 3. For today's catalogues, `fit_population` fits the profile instead."
    )


def _about_hosts(census: CensusCounts) -> Iterator[str]:
    if census.synthetic:
        yield (
            "The hosts are synthetic: isotropic tracers on an Einasto profile, not simulated"
            " haloes, so the intervals leave out the scatter from host to host."
        )
    if census.ran_out >= 0.001:
        yield (
            f"In {census.ran_out:.1%} of realizations the host's tracers ran out, and isotropic"
            " ones from its fitted profile were added."
        )
    extent = census.of_hosts("extent")
    short = extent < 0.98 * census.settings["outer_radius"]
    if (filled := short & (census.of_hosts("filled") > 0)).any():
        yield (
            f"{filled.sum()} of {len(extent)} hosts stop short of the outer radius, the shortest"
            f" at {extent[filled].min():.0f} kpc. The rest was filled from their fitted profiles."
        )
    elif short.any() and not census.settings["fill_shell"]:
        yield f"Hosts stop as near as {extent.min():.0f} kpc, and nothing beyond that is counted."


def _about_satellites(census: CensusCounts) -> Iterator[str]:
    settings = census.settings
    if settings["method"] == "tollerud":
        yield "Tollerud's estimator leaves out counting noise, so its intervals are too narrow."
    for survey, found in zip(settings["surveys"], census.observed("member").T, strict=True):
        if not found.any():
            yield (
                f"No satellite is listed as found by {survey['name']}, which lowers the count. If"
                " it did find some, check its name against the satellites' survey column."
            )
    if settings["satellites"]:
        for _, reason, _ in unpack_json(census.data["observed/dropped"]):
            if reason.startswith(SUSPECT):
                yield f"Left out, {reason}."
        yield from _about_catalogue(census)
    if not census.observed("classical").any():
        yield (
            f"No satellite is as bright as M_V = {settings['complete_to']:g}, so the count lacks"
            " the classical ones. Add them to the table."
        )
    median, slope, scatter = census.observed("sizes")
    if not np.isnan(median):
        yield (
            f"Sizes are taken to follow log10(size / {median:.0f} pc) = {slope:.2f} (M_V + 6),"
            f" scattered by {scatter:.2f} dex. The interval leaves out the error of that relation."
        )


def _about_catalogue(census: CensusCounts) -> Iterator[str]:
    """Name the two choices that make catalogues of the same sky give different counts."""
    if of_lmc := census.observed("p_lmc").sum():
        yield (
            f"The catalogue gives {of_lmc:.3g} of these satellites to the LMC. They count once and"
            " are not extrapolated, which lowers the count. `lmc: false` extrapolates them."
        )
    elif census.settings["lmc"]:
        yield (
            "The catalogue gives none of these satellites to the LMC, so all are extrapolated."
            " That raises the count over a catalogue that does. A column `p_lmc` can mark them."
        )
    if np.any(census.data.get("observed/by_position", np.zeros(1))[()]):
        unused = len(census.known_m_v) - census.n_observed(np.inf)
        yield (
            "The catalogue does not say which survey found each satellite. A survey is given those"
            f" in its footprint that it had an even chance to see, which leaves out {unused}."
            " A list of its own finds, with a survey column, is better."
        )
