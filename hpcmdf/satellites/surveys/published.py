"""The built-in responses: compact formulas, fitted to the surveys' published selection functions.

benchmarks/satellites/builtin_surveys.py fits them and measures their errors.
"""

from dataclasses import dataclass

import numpy as np

TAN = "Tan et al. (2025), arXiv:2509.12313"
DRLICA_WAGNER = "Drlica-Wagner et al. (2020), arXiv:1912.03302"
TSIANE = "Tsiane et al. (2025), arXiv:2504.16203"


@dataclass(frozen=True)
class SoftCuts:
    """A satellite is found if it passes each of several soft cuts. Call it for the chance.

    A cut (c, m, d, s) is passed with the log odds
    c + m (M_V + 4) + d log10(distance / 100 kpc) + s log10(size / 100 pc).
    Between them, the cuts limit the number of stars, the surface brightness and the angular size.
    """

    citation: str
    floor: float
    """The chance for a satellite that fails a cut. These are false positives."""
    ceiling: float
    """The chance for one that passes them all."""
    cuts: tuple[tuple[float, float, float, float], ...]

    def __call__(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        log_distance, log_size = np.log10(distance / 100), np.log10(size / 100)
        inverse = np.ones(())
        for c, m, d, s in self.cuts:
            log_odds = c + m * (m_v + 4) + d * log_distance + s * log_size
            inverse = inverse * (1 + np.exp(np.minimum(-log_odds, 20)))
        return self.floor + (self.ceiling - self.floor) / inverse


# fmt: off
SELECTIONS = {
    "des-y6": SoftCuts(TAN, 0.006, 0.997, (
        (10.05, -3.26, -17.26, -0.14), (3.22, -2.52, -8.48, -5.47),
        (5.90, -2.11, 2.11, -10.02), (15.49, -0.75, 10.90, -13.06),
    )),
    "delve-dr3": SoftCuts(TAN, 0.004, 1.0, (
        (2.14, -2.71, -11.18, -2.18), (1.57, -2.07, -3.06, -6.88),
        (12.55, -1.72, 12.63, -4.79), (11.52, -0.64, 9.97, -10.76),
    )),
    "ps1": SoftCuts(DRLICA_WAGNER, 0.001, 1.0, (
        (1.13, -2.83, -12.22, -0.45), (-3.09, -2.65, -5.87, -6.16),
        (5.22, -2.14, 6.17, -14.81), (15.96, -0.11, 8.65, -13.97),
    )),
    "des-y3": SoftCuts(DRLICA_WAGNER, 0.002, 0.997, (
        (3.07, -2.62, -12.20, -3.26), (2.44, -2.07, -1.10, -8.00),
        (20.25, -1.54, 20.21, -5.14), (14.22, -0.54, 12.19, -12.33),
    )),
    "lsst-ideal": SoftCuts(TSIANE, 0.014, 0.997, (
        (10.61, -2.13, -16.17, -2.50), (5.53, -1.37, -1.47, -2.19),
        (8.44, -2.55, 0.09, -9.23), (10.59, -1.18, 8.51, -10.23),
    )),
    "lsst-measured": SoftCuts(TSIANE, 0.138, 0.991, (
        (8.54, -2.19, -13.77, -1.93), (3.58, -1.20, -1.31, -3.08),
        (8.72, -2.80, 1.95, -12.06), (13.84, -1.32, 10.87, -13.37),
    )),
    "lsst-corrected": SoftCuts(TSIANE, 0.031, 0.987, (
        (8.42, -3.15, -16.44, -2.91), (8.05, -3.57, -9.34, -11.20),
        (4.38, -1.85, 0.19, -5.53), (11.64, -1.30, 9.80, -12.98),
    )),
}
# fmt: on
