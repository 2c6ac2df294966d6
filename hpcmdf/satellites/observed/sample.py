"""Which of the known satellites go into a census, and which surveys found them."""

from collections.abc import Sequence

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.satellites.observed import catalogue
from hpcmdf.satellites.surveys.coverage import Coverage
from hpcmdf.satellites.surveys.responses import PIVOT_SIZE
from hpcmdf.satellites.surveys.sky import unit_vectors

NO_VALUE, NO_POSITION, LISTED_ELSEWHERE = SUSPECT = (
    "no M_V or distance",
    "no position",
    "listed under other surveys",
)
"""The reasons for leaving a satellite out that may be a slip in its table."""


class SatelliteSample:
    """The satellites from the brightest on, and a record of those that were left out."""

    def __init__(self, sources: Sequence[catalogue.SatelliteTable], complete_to: float) -> None:
        read = [catalogue.read_satellites(source) for source in sources]
        rows = np.concatenate([rows for rows, _ in read]) if read else catalogue.of_paper()
        names, counts = np.unique(rows["name"], return_counts=True)
        if repeated := [n for n in names[counts > 1] if n and not n.startswith("row ")]:
            raise InputError(
                f"{sources[-1].file}: {repeated[0]!r} is listed twice. Keep one row, and name all"
                " the surveys that found it there, as in SDSS+DES."
            )
        self.satellites = rows[np.lexsort([rows[n] for n in ("p_lmc", "distance", "m_v")])]
        self.dropped = [("satellites", *cut) for _, cuts in read for cut in cuts.items()]
        self._complete_to = complete_to

    @property
    def classical(self) -> np.ndarray:
        return self.satellites["m_v"].round(6) <= self._complete_to

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        if unwanted.any():
            listing = ", ".join(self.satellites["name"][unwanted])
            self.dropped.append(("satellites", f"{reason}: {listing}", int(unwanted.sum())))
            self.satellites = self.satellites[~unwanted]

    def keep_within(self, outer_radius: float, faintest: float) -> None:
        """One whose errors could carry it inside stays, and is judged in each realization."""
        self.drop(np.isnan(self.satellites["m_v"] + self.satellites["distance"]), NO_VALUE)
        self.drop(self.satellites["p_galaxy"] == 0, "not taken as galaxies")
        for name in ("m_v_err", "distance_err", "p_lmc"):
            self.satellites[name][self.classical] = 0
        self.satellites["surveys"][self.classical] = set()
        for name, limit, reason in [
            ("distance", outer_radius, f"beyond {outer_radius:g} kpc"),
            ("m_v", faintest, f"fainter than M_V = {faintest:g}"),
        ]:
            self.drop(self.satellites[name] - 4 * self.satellites[f"{name}_err"] > limit, reason)

    def keep_found(self, coverages: Sequence[Coverage]) -> np.ndarray:
        """Keep the classical ones and the surveys' finds. Returns which surveys found each."""
        unplaced = np.isnan(self.satellites["ra"] + self.satellites["dec"])
        self.drop(unplaced & _by_position(self.satellites), NO_POSITION)
        member = np.transpose([_found_by(coverage, self.satellites) for coverage in coverages])
        kept = self.classical | member.any(axis=1)
        elsewhere = ~kept & np.array([bool(each) for each in self.satellites["surveys"]], bool)
        others = ", ".join(sorted(set().union(*self.satellites["surveys"][elsewhere])))
        if not member.any():
            names = " or ".join(coverage.survey.name for coverage in coverages)
            listed = f" Their surveys are named: {others}." if others else ""
            raise InputError(
                f"None of the satellites was found by {names}.{listed} Check the surveys' names,"
                " or give your own `satellites`."
            )
        self.drop(elsewhere, f"{LISTED_ELSEWHERE} ({others})")
        self.drop(~kept[~elsewhere], "found by none of the surveys")
        return member[kept]


def _by_position(satellites: np.ndarray) -> np.ndarray:
    return np.array([surveys is None for surveys in satellites["surveys"]], bool)


def _found_by(coverage: Coverage, satellites: np.ndarray) -> np.ndarray:
    """By position, a survey found those in its footprint that it had an even chance to see.

    The others are the finds of deeper searches.
    """
    name = coverage.survey.name
    labels = coverage.survey.labels
    found = np.array([bool(labels & (each or set())) for each in satellites["surveys"]], bool)
    if (by_position := _by_position(satellites)).any():
        if not coverage.survey.placed:
            raise InputError(
                f"The satellites have no survey column, so survey {name!r} needs its real"
                " `footprint`, or the `ra` and `dec` of its cone. Or name the `survey` column."
            )
        rows = satellites[by_position]
        size = np.nan_to_num(rows["size"], nan=PIVOT_SIZE)
        visible = coverage.efficiency(rows["m_v"], rows["distance"], size) >= 0.5
        found[by_position] = visible & coverage.covers(unit_vectors(rows["ra"], rows["dec"]))
    return found
