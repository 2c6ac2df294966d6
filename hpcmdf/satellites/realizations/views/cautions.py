"""What a reader must know before quoting a census."""

from collections.abc import Iterator

import numpy as np

from hpcmdf.core.work import unpack_json
from hpcmdf.satellites.observed.sample import SUSPECT
from hpcmdf.satellites.realizations.result import CensusCounts


def about_hosts(census: CensusCounts) -> Iterator[str]:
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

    observed = census.corrected_distances
    excess = observed.fraction - census.tracer_fraction(observed.distance)
    # Kolmogorov and Smirnov's limit at 1%.
    if excess.max(initial=0) > 1.63 / np.sqrt(observed.effective_size):
        worst = np.argmax(excess)
        yield (
            f"The tracers are less concentrated than the known satellites: within"
            f" {observed.distance[worst]:.0f} kpc lie {observed.fraction[worst] - excess[worst]:.0%} of"
            f" them, against {observed.fraction[worst]:.0%}. That raises the faint counts, and is"
            " usual for catalogues with no orphans."
        )


def about_surveys(census: CensusCounts) -> Iterator[str]:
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
    if not census.observed("classical").any():
        yield (
            f"No satellite is as bright as M_V = {settings['complete_to']:g}, so the count lacks"
            " the classical ones. Add them to the table."
        )
    median, slope, scatter = census.observed("sizes")
    if not np.isnan(median):
        fitted = " That is fitted to those already found, so a more diffuse kind is not counted."
        yield (
            f"The count is of satellites with log10(size / {median:.0f} pc) = {slope:.2f}"
            f" (M_V + 6), scattered by {scatter:.2f} dex.{'' if settings['sizes'] else fitted}"
        )
    if settings["forecast"]:
        yield (
            f"The forecast is of satellites that {census.survey_names} could not see. Any that"
            " other surveys have found are among them."
        )
