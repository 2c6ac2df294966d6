"""The flexible model as hpcmdf's nested runs and chains use it."""

from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.inference.target import MONITORED
from hpcmdf.mdf.flexible.kernel import prior
from hpcmdf.mdf.flexible.layout import LN_WIDTH, LOG_L, MEAN, SLOPE
from hpcmdf.mdf.flexible.model import FlexibleModel


@dataclass(frozen=True)
class FlexibleTarget:
    model: FlexibleModel

    def draw_prior(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return self.model.states_at(rng.random((size, self.model.ndim)))

    def live_points(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        states = self.draw_prior(rng, size)
        return states, np.array([self.model.evaluate(state).log_like for state in states])

    def proposal_scale(self, states: np.ndarray, above_floor: np.ndarray) -> float:
        # The further the live points are above the floor, the less tightly it confines them.
        return min(1.0, float(np.mean(above_floor)) ** -0.5)

    def walk_above(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, floor: float, scale: float
    ) -> tuple[np.ndarray, float]:
        found = self.model.walk(rng, start, steps, floor=floor, power=0, sharpness=scale)
        return found.states[0], found.log_like

    def walk_posterior(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, draws: int
    ) -> tuple[np.ndarray, Arrays]:
        model, m = self.model, self.model.constants
        states = model.walk(rng, start, steps, draws).states
        drawn, group_counts = model.progenitors(states, rng)
        galaxies = model.galaxies(states).reshape(draws, m.n_groups * m.per_group, -1)
        main = prior.LN_10 * (galaxies[..., LOG_L].max(axis=1) - m.host_log_l)
        height = np.exp(model.ln_heights(states)).sum(axis=1)
        expected, errors = model.histograms["zero_points"].T
        kept = {
            "counts": drawn.counts,
            "galaxy_m_v": drawn.single_m_v,
            "galaxy_feh": galaxies[..., MEAN].astype(np.float32),
            "galaxy_width": np.exp(galaxies[..., LN_WIDTH]).astype(np.float32),
            "slope": states[:, SLOPE].copy(),
            "amplitude": height * np.exp(-states[:, SLOPE] * main),
            "relation": np.c_[
                prior.typical_mean(m, states.T, 6), prior.relation_slope(m, states.T)
            ],
            "sample_zero_point": expected
            + errors * states[:, m.sample_zero_points : m.sample_scales],
            MONITORED: drawn.n_brighter_than(drawn.bin_edges[:-1:2]),
        }
        if m.n_groups > 1:
            kept["group_counts"] = group_counts
        if model.settings.known:
            kept["known_galaxy"] = model.known_galaxies(states)
        return states[-1].copy(), kept
