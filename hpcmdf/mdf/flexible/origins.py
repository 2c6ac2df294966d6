"""Splits the fitted MDF into its parts, for the figure and for each star's likely origin."""

from collections.abc import Sequence

import numpy as np

from hpcmdf.core.work import Arrays, unpack_json
from hpcmdf.mdf.flexible.channels import response
from hpcmdf.mdf.flexible.layout import CELL_EDGES, CELL_WIDTH, GRID, GRID_BLUR, LOG_L, N_GRID
from hpcmdf.mdf.flexible.model import FlexibleModel
from hpcmdf.mdf.progenitors import BRIGHT_PROGENITORS

ORIGINS = (
    *(f"progenitor_{rank + 1}" for rank in range(BRIGHT_PROGENITORS)),
    "fainter",
    "outlier",
    "contaminant",
)
"""Every star has exactly one of these origins. A known progenitor is also one of the galaxies."""
_FAINTER, _OUTLIER, _CONTAMINANT = range(BRIGHT_PROGENITORS, len(ORIGINS))
_STARS_AT_ONCE = 2000
_CENTRES = np.append(CELL_EDGES[1:-1], CELL_EDGES[-2] + CELL_WIDTH) - CELL_WIDTH / 2


class Origins:
    """Each origin's part of each channel's true MDF, in each of a few posterior states."""

    def __init__(self, model: FlexibleModel, states: np.ndarray, zero_points: np.ndarray) -> None:
        self._model, self._zero_points = model, zero_points
        self.names = [*ORIGINS, *model.settings.known]
        self._mdfs = np.stack([self._split(state) for state in states], axis=1)
        """The MDFs by (channel, state, origin, grid point), as if every star were a member."""

    def histograms(self, edges: np.ndarray, departures: np.ndarray | None = None) -> np.ndarray:
        """Return the stars expected in all the samples together, by (state, origin, cell).

        `departures` are added to each channel's ln density, in the cells of the likelihood.
        """
        data, total = self._model.histograms, np.zeros(())
        for row, mdfs in enumerate(self._mdfs):
            cells = mdfs @ response(data, row, edges, self._zero_points[data["sample"][row]]).T
            if departures is not None:
                cells *= np.exp(np.interp((edges[1:] + edges[:-1]) / 2, _CENTRES, departures[row]))
            factors = self._membership_factors(data["membership"][row : row + 1])[0, :, None]
            total = total + data["counts"][row].sum() * cells * factors
        return total

    def chances(self, samples: Sequence[Arrays]) -> np.ndarray:
        """Return the chance of each origin, by (kind of star, origin).

        The kinds are those of `prepare`, for each sample in turn.
        """
        data, found, parts_before = self._model.histograms, [], 0
        for number, sample in enumerate(samples):
            feh, error, membership, part = sample["star_kinds"].T
            channel = data["part_channel"][parts_before + part.astype(int)]
            parts_before += len(unpack_json(sample["parts"]))
            feh = np.clip(feh - self._zero_points[number], GRID[0], GRID[-1])
            chances = np.empty((len(feh), len(self.names)), np.float32)
            for row in np.unique(channel):
                stars = np.flatnonzero(channel == row)
                for some in np.array_split(stars, 1 + len(stars) // _STARS_AT_ONCE):
                    spread = np.hypot(error[some], GRID_BLUR)[:, None]
                    near = np.exp(np.maximum(-0.5 * ((feh[some, None] - GRID) / spread) ** 2, -200))
                    near *= data["selections"][number] + 1e-12
                    odds = np.tensordot(near, self._mdfs[row], (1, 2))
                    odds *= self._membership_factors(membership[some])[:, None]
                    odds /= odds[..., : len(ORIGINS)].sum(axis=2, keepdims=True)
                    chances[some] = odds.mean(axis=1)
            found.append(chances)
        return np.concatenate(found)

    def _membership_factors(self, membership: np.ndarray) -> np.ndarray:
        """Return the factor that membership puts on each origin's MDF, by (star, origin)."""
        factors = np.repeat(membership[:, None], len(self.names), axis=1)
        factors[:, _OUTLIER], factors[:, _CONTAMINANT] = 1, 1 - membership
        return factors

    def _split(self, state: np.ndarray) -> np.ndarray:
        """Return one state's true MDF, by (channel, origin, grid point)."""
        model, m = self._model, self._model.constants
        found = model.evaluate(state)
        mdfs = found.components["mdf"][np.arange(len(found.components)), found.components["newest"]]
        galaxies, contaminant = mdfs[:-1], mdfs[-1]
        # A group's components are its listed galaxies, and then one for all the rest.
        group_of = np.repeat(np.arange(m.n_groups), m.per_group + 1)
        listed = np.arange(len(galaxies)).reshape(m.n_groups, -1)[:, :-1].ravel()
        brightest = listed[np.argsort(-model.galaxies(state)[..., LOG_L].ravel())]
        # By (origin, component): 1 if the component is part of that origin.
        belongs = np.zeros((len(self.names), len(galaxies)))
        belongs[np.arange(BRIGHT_PROGENITORS), brightest[:BRIGHT_PROGENITORS]] = 1
        belongs[_FAINTER] = 1 - belongs.sum(axis=0)
        known = listed[model.known_galaxies(state[None])[0]]
        belongs[len(ORIGINS) + np.arange(len(known)), known] = 1

        split = np.empty((len(found.channels), len(self.names), N_GRID))
        for parts, channel, group in zip(
            split, found.channels, model.histograms["group"], strict=True
        ):
            selected = channel["response"].sum(axis=0)
            seen, own = galaxies @ selected + 1e-30, group_of == group
            wrong, outliers = channel["mislabelled_share"], channel["outlier_share"]
            # Rightly labelled stars come from this group's galaxies and the rest from all galaxies,
            # each in proportion to the light that the sample sees of it.
            weights = (1 - wrong) * own / (seen @ own) + wrong / seen.sum()
            parts[:] = (1 - outliers) * (belongs * weights) @ galaxies
            parts[_CONTAMINANT] = (1 - outliers) * contaminant / (contaminant @ selected + 1e-30)
            parts[_OUTLIER] = outliers / selected.sum()
        return split
