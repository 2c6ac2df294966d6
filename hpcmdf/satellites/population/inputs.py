"""Reads the surveys and the satellites, and makes them ready to be fitted."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from hpcmdf.core.work import Arrays, Context, Dataset, Step, pack_json
from hpcmdf.errors import InputError
from hpcmdf.satellites.forecast import counts as forecast
from hpcmdf.satellites.observed import catalogue
from hpcmdf.satellites.observed.sample import LISTED_ELSEWHERE, SatelliteSample, assumed_sizes
from hpcmdf.satellites.paper import SOLAR_RADIUS
from hpcmdf.satellites.population import likelihood
from hpcmdf.satellites.population.model import Domain, galactocentric
from hpcmdf.satellites.population.priors import Priors
from hpcmdf.satellites.surveys.coverage import Coverage
from hpcmdf.satellites.surveys.sky import even_directions, unit_vectors
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Survey

FEWEST_SATELLITES = 5
_ALMOST_SURE = 0.95
"""A satellite that a survey had more than this chance to find, but did not, is "overlooked"."""
_FOOTPRINT_MARGIN = 5.0
"""Degrees by which a survey's find may lie outside its footprint before that is pointed out."""

DATASETS = {
    "name": Dataset("", "The name of each satellite in the sample, in UTF-8"),
    "m_v": Dataset("mag", "Its absolute V magnitude"),
    "distance": Dataset("kpc", "Its distance from the Sun"),
    "radius": Dataset("kpc", "Its distance from the Galactic centre"),
    "size": Dataset("pc", "Its half-light radius, or NaN"),
    "ra": Dataset("deg", "Its right ascension, or NaN"),
    "dec": Dataset("deg", "Its declination, or NaN"),
    "p_galaxy": Dataset("", "Its chance of being a galaxy"),
    "p_lmc": Dataset("", "Its chance of belonging to the LMC"),
    "found_by": Dataset("", "Which surveys (columns) found it"),
    "outside": Dataset("", "Whether it lies well outside a survey that is said to have found it"),
    "by_position": Dataset("", "Whether its surveys were judged from its position"),
    "other_m_v": Dataset("mag", "The M_V of each known galaxy in range that is not in the sample"),
    "overlooked": Dataset("", "JSON: the others that a survey would almost surely have found"),
    "area": Dataset("deg2", "Each survey's area, followed by those of the planned surveys"),
    "domain": Dataset("", "Brightest, complete and faintest M_V; inner and outer kpc; size in pc"),
    "sizes_assumed": Dataset("", "Whether too few sizes were known for them to be fitted"),
    "sizes_matter": Dataset("", "Whether any survey's response depends on size"),
    "dropped": Dataset("", "JSON: the source, reason and number of rows that were left out"),
    "citations": Dataset("", "JSON: the catalogues and selections that were used"),
    "quantiles": Dataset("", "Each parameter (rows) at even quantiles of its prior"),
    "cores": Dataset("kpc", "The cores at which the likelihood is tabulated"),
    "magnitude_edges": Dataset("mag", "The brightest M_V, then the edges of the selection's bins"),
    "log_size_edges": Dataset("dex", "The edges of the selection's bins in log10(size / pc)"),
    "selection": Dataset("", "The share of satellites that are found, by core, M_V and size"),
    "log_radial": Dataset("", "The sum of the satellites' log densities in space, by core"),
    "measured": Dataset("", "Each satellite's weight, M_V, log size, variances and covariance"),
    "unsized": Dataset("", "The chance of detection by size, for each satellite with no size"),
    "constants": Dataset("", "The shape of the total's gamma distribution, and a term of ln L"),
} | forecast.DATASETS


@dataclass(frozen=True)
class Inputs:
    """The settings on which a fit's posterior depends."""

    satellites: tuple[catalogue.SatelliteTable, ...]
    surveys: tuple[Survey, ...]
    domain: Domain
    lmc: bool
    priors: Priors

    def sample(self, coverages: Sequence[Coverage]) -> SatelliteSample:
        """Return the satellites that the surveys found, and that were measured to be in range."""
        domain = self.domain
        sample = SatelliteSample(self.satellites, domain.complete_to)
        sample.keep_within(np.inf, np.inf)
        for name, low, high, limits in [
            (
                "radius",
                domain.inner_radius,
                domain.outer_radius,
                "{:g} to {:g} kpc from the centre",
            ),
            ("m_v", domain.brightest, domain.faintest, "M_V = {:g} to {:g}"),
            ("size", domain.smallest, domain.largest, "sizes of {:g} to {:g} pc"),
        ]:
            rows = sample.satellites
            values = (_radii(rows) if name == "radius" else rows[name]).round(6)
            sample.drop((values < low) | (values > high), f"outside {limits.format(low, high)}")
        sample.keep_found(coverages)
        if not self.lmc:
            sample.satellites["p_lmc"] = 0
        self._refuse_unfit(sample)
        return sample

    def _refuse_unfit(self, sample: SatelliteSample) -> None:
        elsewhere = [why for _, why, _ in sample.dropped if why.startswith(LISTED_ELSEWHERE)]
        if elsewhere and tuple(survey.name for survey in self.surveys) == DELVE_CENSUS:
            raise InputError(
                f"The surveys are the DELVE census's, but some satellites are {elsewhere[0]}."
                " Set `surveys` to the searches that the table names, or leave those rows out"
                " with `where`, or judge by position with `by_position: true` under `satellites`."
            )
        if (fitted := likelihood.fitted_weights(sample.satellites).sum()) < FEWEST_SATELLITES:
            raise InputError(
                f"Only {fitted:.3g} satellites are left, of the {FEWEST_SATELLITES} needed."
                + "".join(f" Left out, {why}." for _, why, _ in sample.dropped)
            )


def _radii(satellites: np.ndarray) -> np.ndarray:
    """Return each satellite's distance from the Galactic centre, in kpc.

    A satellite with no coordinates is put at right angles to the centre, as seen from the Sun.
    """
    cosines = np.nan_to_num(likelihood.centre_cosines(satellites))
    return galactocentric(satellites["distance"], cosines)


def _outside(sample: SatelliteSample, coverages: Sequence[Coverage]) -> np.ndarray:
    """Mark the satellites that lie well outside a survey that is said to have found them."""
    directions = unit_vectors(sample.satellites["ra"], sample.satellites["dec"])
    outside = np.zeros(len(directions), bool)
    for found, coverage in zip(sample.found_by.T, coverages, strict=True):
        if coverage.survey.placed and coverage.covered.any():
            footprint = even_directions()[coverage.covered].T
            for row in np.flatnonzero(found):
                nearest = np.max(directions[row] @ footprint)
                outside[row] |= nearest < np.cos(np.radians(_FOOTPRINT_MARGIN))
    return outside


def _overlooked(left_out: np.ndarray, coverages: Sequence[Coverage]) -> list[str]:
    """Name the unused satellites that one of the surveys would almost surely have found."""
    rows = left_out[np.isfinite(left_out["ra"] + left_out["dec"])]
    directions, chance = unit_vectors(rows["ra"], rows["dec"]), np.zeros(len(rows))
    for coverage in coverages:
        if coverage.survey.placed and len(rows):
            own = coverage.efficiency(rows["m_v"], rows["distance"], assumed_sizes(rows))
            chance = np.maximum(chance, own * coverage.covers(directions))
    return rows["name"][chance > _ALMOST_SURE].tolist()


def _read(context: Context, inputs: Inputs, planned: tuple[Survey, ...]) -> Arrays:
    coverages, forecasts = [*map(Coverage, inputs.surveys)], [*map(Coverage, planned)]
    domain, sample = inputs.domain, inputs.sample(coverages)
    selections, rows, others = sample.selections(coverages), sample.satellites, sample.left_out
    sizes_assumed = np.isfinite(rows["size"]).sum() < FEWEST_SATELLITES
    priors = inputs.priors.with_usual_sizes() if sizes_assumed else inputs.priors
    tables = likelihood.selection_tables(domain, priors, selections)
    cited = [text for survey in (*inputs.surveys, *planned) for text in survey.citations]
    limits = domain.complete_to, domain.faintest, domain.outer_radius + SOLAR_RADIUS
    return {
        **tables,
        **likelihood.satellite_tables(domain, priors, selections, sample, tables["log_size_edges"]),
        **forecast.prepare(selections, forecasts, sample, limits),
        **{
            n: rows[n].copy() for n in ("m_v", "distance", "size", "ra", "dec", "p_galaxy", "p_lmc")
        },
        "name": np.array([name.encode() for name in rows["name"]]),
        "radius": _radii(rows),
        "found_by": sample.found_by,
        "outside": _outside(sample, coverages),
        "by_position": sample.by_position,
        "other_m_v": others["m_v"][others["p_galaxy"] == 1],
        "overlooked": pack_json(_overlooked(others, coverages)),
        "area": np.array([coverage.area for coverage in (*coverages, *forecasts)], float),
        "domain": np.array(astuple(domain), float),
        "sizes_assumed": np.array([sizes_assumed]),
        "sizes_matter": np.array([any(c.depends_on_size for c in (*coverages, *forecasts))]),
        "dropped": pack_json(sample.dropped),
        "citations": pack_json(sample.citations + cited),
    }


READ = Step("read a population's surveys and satellites", 2, _read)
