"""The broken power law of equation 10, fitted to a census."""

from dataclasses import dataclass

import numpy as np

from hpcmdf.satellites.realizations.curves import Curves


@dataclass(frozen=True)
class BrokenPowerLaw:
    """log10 N(<M_V) = slope M_V + intercept, with one pair on each side of the break."""

    break_m_v: float
    bright: tuple[float, float]
    faint: tuple[float, float]

    @classmethod
    def fit(cls, curves: Curves, brightest: float, faintest: float) -> BrokenPowerLaw:
        """Least squares on the median, with the two lines meeting at the break."""
        m_v = np.linspace(brightest, faintest, 45)
        log_n = np.log10(np.maximum(np.median(curves.at(m_v), axis=1), 1))

        def lines(at: float) -> tuple[float, float, np.ndarray]:
            design = np.c_[np.ones_like(m_v), np.minimum(m_v - at, 0), np.maximum(m_v - at, 0)]
            solution = np.linalg.lstsq(design, log_n)[0]
            return np.sum((design @ solution - log_n) ** 2), at, solution

        fits = map(lines, np.linspace(m_v[4], m_v[-5], 73).tolist())
        _, at, (height, *slopes) = min(fits, key=lambda fit: fit[0])
        bright, faint = ((float(slope), float(height - slope * at)) for slope in slopes)
        return cls(at, bright, faint)

    def __call__(self, m_v: np.ndarray) -> np.ndarray:
        sides = [np.polyval(line, m_v) for line in (self.bright, self.faint)]
        return 10 ** np.where(m_v < self.break_m_v, *sides)

    def __str__(self) -> str:
        bright, faint = (
            f"{slope:.3f} M_V + {at_0:.2f}" for slope, at_0 in (self.bright, self.faint)
        )
        return f"log10 N = {bright} brighter than M_V = {self.break_m_v:.1f}, and {faint} beyond"
