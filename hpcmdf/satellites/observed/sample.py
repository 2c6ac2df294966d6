"""Chooses which of the known satellites go into a count, and works out which surveys found them.

The census and the population fit both start from a `SatelliteSample`.
"""

import copy
from collections.abc import Sequence
from functools import partial

import numpy as np

from hpcmdf.core.work import Arrays, Dataset, pack_json
from hpcmdf.errors import InputError
from hpcmdf.satellites.observed import catalogue
from hpcmdf.satellites.observed.catalogue import SatelliteTable
from hpcmdf.satellites.surveys.responses import PIVOT_SIZE, Efficiency
from hpcmdf.satellites.surveys.sky import WHOLE_SKY, unit_vectors
from hpcmdf.satellites.surveys.survey import Coverage, Survey

NO_VALUE, NO_POSITION, LISTED_ELSEWHERE = SUSPECT = (
    "no M_V or distance",
    "no position",
    "listed under other surveys",
)
"""Leaving a satellite out for one of these reasons may point to a mistake in its table."""

LIKELY = 0.5
"""If a table does not say who found a satellite, a survey with at least this chance did."""
NEAREST_OF_ANOTHER_HOST = 300
"""If a table's nearest galaxy is farther than this many kpc, it is not of the Milky Way."""

SAMPLE_DATASETS = {
    "name": Dataset("", "The name of each satellite in the sample, or of each host, in UTF-8"),
    "m_v": Dataset("mag", "Each satellite's absolute V magnitude"),
    "distance": Dataset("kpc", "Its distance from the Sun"),
    "p_lmc": Dataset("", "Its chance of belonging to the LMC"),
    "p_galaxy": Dataset("", "Its chance of being a galaxy"),
    "by_position": Dataset("", "Whether its surveys were judged from its position"),
    "dropped": Dataset("", "JSON: the source, reason and number of rows that were left out"),
    "citations": Dataset("", "JSON: what to cite for the catalogues and selections"),
}


class SatelliteSample:
    """The satellites that a count uses, sorted from the brightest, and a record of the others.

    It starts with every usable row of the tables. Drop those out of range, then call `keep_found`.
    """

    def __init__(self, sources: Sequence[SatelliteTable], complete_to: float, lmc: bool) -> None:
        read = [catalogue.read_satellites(source) for source in sources]
        for source, (rows, _) in zip(sources, read, strict=True):
            _refuse_another_host(source, rows)
        rows = np.concatenate([rows for rows, _ in read]) if read else catalogue.of_paper()
        names, counts = np.unique(rows["name"], return_counts=True)
        if repeated := [n for n in names[counts > 1] if n and not n.startswith("row ")]:
            raise InputError(
                f"{sources[-1].file.name}: {repeated[0]!r} is listed twice. Keep one row, and"
                " name all the surveys that found it there, as in SDSS+DES."
            )
        self.satellites = rows[np.lexsort([rows[n] for n in ("p_lmc", "distance", "m_v")])]
        """Rows of `catalogue.SATELLITE`."""
        self.found_by = np.zeros((len(rows), 0), bool)
        """Which surveys (columns) found each satellite."""
        self.left_out = rows[:0]
        """The known satellites that are in range, but that none of the surveys found."""
        self.dropped = [("satellites", *cut) for _, cuts in read for cut in cuts.items()]
        """The source, reason and number of each set of rows that is not used."""
        self._citations = [cited for source in sources for cited in catalogue.citations(source)]
        self._complete_to = complete_to

        self.drop(np.isnan(self.satellites["m_v"] + self.satellites["distance"]), NO_VALUE)
        self.drop(self.satellites["p_galaxy"] == 0, "not taken as galaxies")
        # A classical satellite counts once and exactly, whoever found it.
        for name in ("m_v_err", "distance_err", "p_lmc"):
            self.satellites[name][self.classical] = 0
        self.satellites["surveys"][self.classical] = set()
        if not lmc:
            self.satellites["p_lmc"] = 0

    @property
    def weights(self) -> np.ndarray:
        """Each satellite's chance of being a galaxy that does not belong to the LMC."""
        return self.satellites["p_galaxy"] * (1 - self.satellites["p_lmc"])

    @property
    def classical(self) -> np.ndarray:
        """Which satellites are so bright that all of their kind are taken to be known."""
        return self.satellites["m_v"].round(6) <= self._complete_to

    @property
    def by_position(self) -> np.ndarray:
        """Which satellites come from a table that does not say who found them."""
        return np.array([surveys is None for surveys in self.satellites["surveys"]], bool)

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        """Take these satellites out of the sample, and record why."""
        if unwanted.any():
            listing = ", ".join(self.satellites["name"][unwanted])
            self.dropped.append(("satellites", f"{reason}: {listing}", int(unwanted.sum())))
            self.satellites, self.found_by = self.satellites[~unwanted], self.found_by[~unwanted]

    def keep_within(self, outer_radius: float, faintest: float) -> None:
        """Drop those that are too far or too faint by more than four times their errors."""
        for name, limit, reason in [
            ("distance", outer_radius, f"beyond {outer_radius:g} kpc"),
            ("m_v", faintest, f"fainter than M_V = {faintest:g}"),
        ]:
            self.drop(self.satellites[name] - 4 * self.satellites[f"{name}_err"] > limit, reason)

    def keep_found(self, coverages: Sequence[Coverage]) -> None:
        """Fill in `found_by`, and keep the classical satellites and those that were found."""
        self._leave_out(self.by_position & ~catalogue.has_position(self.satellites), NO_POSITION)
        self.found_by = np.transpose([self._found_by(coverage) for coverage in coverages])
        kept = self.classical | self.found_by.any(axis=1)
        elsewhere = ~kept & np.array([bool(each) for each in self.satellites["surveys"]], bool)
        others = ", ".join(sorted(set().union(*self.satellites["surveys"][elsewhere])))
        if not self.found_by.any():
            names = " or ".join(coverage.survey.name for coverage in coverages)
            listed = f" Their surveys are named: {others}." if others else ""
            raise InputError(
                f"None of the satellites was found by {names}.{listed} Check the surveys' names,"
                " or give your own `satellites`."
            )
        self._leave_out(elsewhere, f"{LISTED_ELSEWHERE} ({others})")
        self._leave_out(~kept[~elsewhere], "found by none of the surveys")

    def selections(self, coverages: Sequence[Coverage]) -> list[Coverage]:
        """Return the surveys, with responses that match how this sample was chosen.

        A sample chosen by position omits satellites whose chance of detection is below `LIKELY`. So
        the responses are set to 0 below that chance too. Otherwise the count would be too low.
        """
        selections = list(map(copy.copy, coverages))
        if self.by_position[~self.classical].all():
            for selection in selections:
                selection.efficiency = partial(_only_if_likely, selection.efficiency)
        return selections

    def arrays(self, surveys: Sequence[Survey], *numbers: str) -> Arrays:
        """Return the arrays of `SAMPLE_DATASETS`, and those of the other fields named."""
        numbers = ("m_v", "distance", "p_lmc", "p_galaxy", *numbers)
        cited = [text for survey in surveys for text in survey.citations]
        return {
            **{name: self.satellites[name].copy() for name in numbers},
            "name": np.array([name.encode() for name in self.satellites["name"]]),
            "by_position": self.by_position,
            "dropped": pack_json(self.dropped),
            "citations": pack_json(self._citations + cited),
        }

    def _leave_out(self, unwanted: np.ndarray, reason: str) -> None:
        self.left_out = np.concatenate([self.left_out, self.satellites[unwanted]])
        self.drop(unwanted, reason)

    def _found_by(self, coverage: Coverage) -> np.ndarray:
        """Return which satellites a survey found: as the table says, or else by position."""
        labels = coverage.survey.labels
        found = np.array([bool(labels & (s or set())) for s in self.satellites["surveys"]], bool)
        if (by_position := self.by_position).any():
            if not coverage.survey.placed:
                raise InputError(
                    f"The satellites have no survey column, so survey {coverage.survey.name!r}"
                    " needs its real `footprint`, or the `ra` and `dec` of its cone. Or name the"
                    " `survey` column."
                )
            found[by_position] = chance_to_see(coverage, self.satellites[by_position]) >= LIKELY
        return found


def assumed_sizes(satellites: np.ndarray) -> np.ndarray:
    """Return the satellites' half-light radii, with a typical one for any that is missing."""
    return np.nan_to_num(satellites["size"], nan=PIVOT_SIZE)


def chance_to_see(coverage: Coverage, rows: np.ndarray) -> np.ndarray:
    """Return a survey's chance of detecting each of these satellites.

    A satellite with no position is taken to be anywhere on the sky.
    """
    inside = np.full(len(rows), coverage.area / WHOLE_SKY)
    if (placed := catalogue.has_position(rows)).any():
        inside[placed] = coverage.covers(unit_vectors(rows["ra"][placed], rows["dec"][placed]))
    return inside * coverage.efficiency(rows["m_v"], rows["distance"], assumed_sizes(rows))


def _only_if_likely(efficiency: Efficiency, *satellite: np.ndarray) -> np.ndarray:
    chance = efficiency(*satellite)
    return chance * (chance >= LIKELY)


def _refuse_another_host(source: SatelliteTable, rows: np.ndarray) -> None:
    distances = rows["distance"][np.isfinite(rows["distance"])]
    if len(distances) >= 5 and distances.min() > NEAREST_OF_ANOTHER_HOST:
        raise InputError(
            f"{source.file.name}: the nearest galaxy is {distances.min():.0f} kpc from the Sun, so"
            " these are not the Milky Way's satellites. Give a table of those, in kpc."
        )
