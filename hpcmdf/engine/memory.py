"""Runs one case with nothing saved: for the Python functions, and for `hpcmdf check`."""

from collections.abc import Sequence

import numpy as np

from hpcmdf.engine.dispatch import dispatch
from hpcmdf.engine.joining import pieces_by_dataset
from hpcmdf.engine.plan import Case, Plan
from hpcmdf.engine.pools import local_pool
from hpcmdf.engine.schedule import Schedule, Track
from hpcmdf.engine.stop import Stop


def compute_case(case: Case, seed: int, workers: int) -> dict[str, np.ndarray]:
    """The datasets of the case's result. The first failure is raised."""
    failed: list[Track] = []

    def note(track: Track) -> None:
        if track.failure:
            failed.append(track)

    def check() -> None:
        if failed and failed[0].failure:
            raise failed[0].failure.as_error()

    schedule = Schedule(Plan(seed, [case]), {}, on_end=note)
    stop = Stop()
    with local_pool(workers, stop) as pool:
        dispatch(schedule, pool, stop, check=check)
    check()
    outputs = (
        {group: [item.arrays for item in items] for group, items in (track.output or {}).items()}
        for track in schedule.tracks.values()
    )
    return {name: _joined(pieces) for name, pieces in pieces_by_dataset(outputs).items()}


def _joined(pieces: Sequence[np.ndarray]) -> np.ndarray:
    return pieces[0] if len(pieces) == 1 else np.concatenate([*map(np.atleast_1d, pieces)])
