"""One block of realizations: a host, an observer and a run of pointings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations import kernel
from hpcmdf.satellites.realizations.grids import ADDED, EXTRAPOLATED, LEFT_OUT, observer_position
from hpcmdf.satellites.surveys.responses import effective_radius

LARGEST_WORKSPACE = 1 << 24


@dataclass(frozen=True)
class SurveyedHost:
    """A host as one observer's surveys see it."""

    halo: kernel.Halo
    sky: kernel.Sky
    reach: np.ndarray
    """a* and b* of each survey."""

    @classmethod
    def of(cls, host: Arrays, observer: int, sky: Arrays, isotropic: bool) -> SurveyedHost:
        brightest, _, outer_radius = map(float, sky["limits"])
        # Copies, since arrays read back from a file may be read-only, which numba compiles anew.
        cones, cells, efficiency = (
            np.array(sky[name]) for name in ("cones", "cells", "efficiency")
        )
        tracers, radii = np.array(host["tracers"]), np.array(host["fitted_radii"][0])
        done = sum(1 << bit for bit, planned in enumerate(sky["planned"]) if not planned)
        return cls(
            kernel.Halo(tracers, radii, observer_position(observer), outer_radius, isotropic),
            kernel.Sky(cones, cells, efficiency, brightest, done),
            sky["reach"],
        )

    def satellites(self, m_v: np.ndarray, role: np.ndarray) -> kernel.Satellites:
        m_v = np.array(m_v, np.float32, ndmin=2)
        reach = effective_radius(m_v[..., np.newaxis], *self.reach.T)
        return kernel.Satellites(m_v, np.ascontiguousarray(reach), role)

    def run(
        self,
        function: Callable[..., None],
        satellites: kernel.Satellites,
        rng: np.random.Generator,
        first: int,
        pointings: int,
        *outputs: np.ndarray,
    ) -> None:
        """Call a kernel, and call it again with a larger work for as long as it fills one."""
        seed = rng.integers(1 << 63)
        for size in (1 << 14, 1 << 19, LARGEST_WORKSPACE):
            work = _workspace(size, len(self.halo.tracers), seed)
            for output in outputs:
                output.fill(0)
            function(self.halo, self.sky, satellites, work, first, pointings, *outputs)
            if not work.tally[kernel.FULL]:
                return
        raise InputError(
            f"The surveys see under one tracer in {LARGEST_WORKSPACE:,}, so the count has no useful"
            " bound. Check their responses and the hosts, or set a brighter `faintest`."
        )


def _workspace(size: int, tracers: int, seed: Any) -> kernel.Workspace:
    return kernel.Workspace(
        place=np.empty(size, np.int64),
        distance=np.empty(size, np.float32),
        surveys=np.empty(size, np.uint32),
        order=np.arange(tracers, dtype=np.uint32),
        batch=np.zeros(5 * kernel.BATCH, np.float32),
        batch_surveys=np.empty(kernel.BATCH, np.uint32),
        rotation=np.empty((3, 3), np.float32),
        tally=np.zeros(5, np.int64),
        random=np.array([seed, 0], np.uint64),
    )


def draw_satellites(
    observed: Arrays, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each realization's magnitudes (one row, if they have no errors) and roles.

    The last column is the magnitude at which the count ends.
    """
    brightest, faintest, outer_radius = observed["limits"]
    faint = ~observed["classical"]
    m_v, m_v_err, distance, distance_err, p_lmc, p_galaxy = (
        observed[name][faint].astype(np.float32)
        for name in ("m_v", "m_v_err", "distance", "distance_err", "p_lmc", "p_galaxy")
    )
    role = np.full((size, len(m_v) + 1), EXTRAPOLATED, np.uint8)
    unsure = np.flatnonzero((p_lmc > 0) | (p_galaxy < 1))
    chance = rng.random((size, len(unsure)), np.float32)
    galaxy, lmc = chance < p_galaxy[unsure], chance < (p_galaxy * p_lmc)[unsure]
    role[:, unsure] = galaxy * np.uint8(EXTRAPOLATED) + lmc * np.uint8(ADDED - EXTRAPOLATED)
    if not (m_v_err.any() or distance_err.any()):
        return np.append(m_v, faintest)[np.newaxis], role

    # A satellite that is farther than it seems is also brighter.
    farther = rng.standard_normal((size, len(m_v)), np.float32) * (distance_err / distance)
    drawn = np.full(role.shape, faintest, np.float32)
    drawn[:, :-1] = m_v - np.float32(5 / np.log(10)) * farther
    drawn[:, :-1] += rng.standard_normal(farther.shape, np.float32) * m_v_err
    outside = (distance * np.exp(farther) > outer_radius) | (drawn[:, :-1] > drawn[0, -1])
    role[:, :-1][outside] = LEFT_OUT
    drawn.clip(brightest + 0.01, faintest, out=drawn)
    order = np.argsort(drawn, axis=1, kind="stable")
    return np.take_along_axis(drawn, order, 1), np.take_along_axis(role, order, 1)


def estimate(
    view: SurveyedHost,
    satellites: kernel.Satellites,
    classical: int,
    method: str,
    rng: np.random.Generator,
    first: int,
    pointings: int,
    efficiency: np.ndarray | float = 1.0,
) -> dict[str, np.ndarray]:
    """The count at the complete limit, at each satellite and at the end, in each realization.

    `efficiency` is each satellite's own chance of detection, for equation 9.
    """
    size, columns = satellites.role.shape
    taken = np.empty((size, columns), np.float32)
    ran_out, new = np.empty(size, bool), np.empty(size, np.uint32)
    if method == "newton":
        view.run(kernel.newton, satellites, rng, first, pointings, taken, ran_out, new)
    else:
        seen = np.empty((size, columns - 1))
        view.run(kernel.seen_fractions, satellites, rng, first, pointings, seen, ran_out)
        taken[:, :-1] = np.divide(1 / efficiency, seen, out=seen, where=seen > 0)
        taken[:, -1] = 0
        np.cumsum(taken, axis=1, out=taken)
    counts = np.empty((size, columns + 1), np.float32)
    kernel.cumulate(satellites, taken, classical, counts)
    if method == "newton":
        counts = counts.astype(np.uint16 if counts[:, -1].max() < 1 << 16 else np.uint32)
    return {"counts": counts, "ran_out": ran_out, "new": new}
