"""How the archive labels a census's arrays."""

from hpcmdf.core.work import Dataset

BLOCKS = {
    "counts": Dataset(
        "",
        "N(<M_V) in each realization (rows) at the complete limit, at each satellite fainter than"
        " that, and at the faint limit. Inside a row, 0 marks a satellite that was not"
        " extrapolated. Between the other points log N is linear in M_V.",
    ),
    "drawn_m_v": Dataset("mag", "The magnitudes of the columns of counts, if errors were drawn"),
    "new": Dataset("", "Only from version 0.1.0: the planned survey's finds in each realization"),
    "block_host": Dataset("", "The host of each block of rows"),
    "block_observer": Dataset("", "Its observer: at +x, -x, +y, -y, +z or -z"),
    "block_size": Dataset("", "Its number of rows"),
    "block_ran_out": Dataset("", "How many of those needed more tracers than the host has"),
}

HOSTS = {
    "name": Dataset("", "Names, in UTF-8"),
    "dropped": Dataset("", "JSON: the source, reason and number of rows that were left out"),
    "tracers": Dataset("kpc", "Each host's tracers in turn: x, y, z, and the chance of surviving"),
    "own": Dataset("", "How many tracers are the host's own"),
    "filled": Dataset("", "How many follow those, to fill a missing outer shell"),
    "extent": Dataset("kpc", "The radius of the host's outermost own tracer"),
    "r200": Dataset("kpc", "R200 after any rescaling, or NaN if it is not known"),
    "depleted": Dataset("", "Whether baryonic depletion was applied"),
    "einasto": Dataset("", "The fitted profile's alpha, and its scale radius in kpc"),
    "fitted_radii": Dataset("kpc", "The radii that hold (i / 256)^3 of the fitted profile"),
    "within": Dataset("", "Surviving tracers within 10^(i / 40) kpc of the centre"),
}

OBSERVED = {
    "m_v": Dataset("mag", "Absolute V magnitude"),
    "m_v_err": Dataset("mag", "Its error at a fixed distance"),
    "distance": Dataset("kpc", "Distance from the Sun"),
    "distance_err": Dataset("kpc", "Its error"),
    "p_lmc": Dataset("", "The chance of belonging to the LMC"),
    "p_galaxy": Dataset("", "The chance of being a galaxy"),
    "classical": Dataset("", "Whether it is as bright as the complete limit"),
    "by_position": Dataset("", "Whether its surveys were decided from its position"),
    "known_m_v": Dataset(
        "mag", "M_V of every satellite in the catalogue and in range, used or not"
    ),
    "known_is_sure": Dataset("", "Whether that is surely a galaxy, and its M_V is well measured"),
    "citations": Dataset("", "JSON: what to cite for the catalogues and selections"),
    "member": Dataset("", "Which surveys (columns) found it"),
    "radial_weight": Dataset("", "Its weight in the completeness-corrected radial distribution"),
    "seen_by_shell": Dataset("", "The share seen at each draw's M_V (rows), by shell of distance"),
    "findable_by_shell": Dataset("", "The chance that its own surveys would find it in each shell"),
    "limits": Dataset(
        "", "The M_V of the complete limit and the last draw, and the outer radius in kpc"
    ),
    "sizes": Dataset("", "The size relation: median pc at M_V = -6, slope and scatter; or NaN"),
    "area": Dataset("deg2", "Each survey's area"),
    "planned": Dataset("", "Only from version 0.1.0: whether the survey is a planned one"),
    "cones": Dataset("", "Each cone's axis, and the cosine of its radius (2 for a footprint)"),
    "reach": Dataset("", "Only from version 0.1.0: a* and b* of each sharp survey"),
    "depth": Dataset("", "A sharp survey sees to M_V = first - second x log10(kpc). Else NaN."),
    "layer": Dataset("", "-1 for a sharp survey. Others with the same number do not overlap."),
    "cells": Dataset("", "An octahedral map of the sky, with a bit for each footprint"),
    "efficiency": Dataset(
        "",
        "The chance of detection by M_V in steps of 0.05 (rows). After a column of zeros, each"
        " survey has 256 columns that rise by 0.01 dex in distance to the outer radius.",
    ),
}
