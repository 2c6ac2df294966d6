"""Joins a run's finished units into its archive."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py

from hpcmdf.archive.atomic import remove_partials
from hpcmdf.archive.joining import pieces_by_dataset
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.archive.writing import Block, Contents, ResultData, fill, fill_alone, write_archive
from hpcmdf.engine.storage.attempts import read_attempts
from hpcmdf.engine.storage.folder import RunFolder, digest_of, read_json
from hpcmdf.engine.storage.lock import ARCHIVE, claimed
from hpcmdf.engine.storage.output_index import OutputIndex, read_journals
from hpcmdf.engine.storage.shards import Piece, ShardStore
from hpcmdf.errors import RunError

NOT_FINISHED = "not finished"


def gather(folder: RunFolder, pool: Any = None) -> int:
    """Replace the archive by one of all that is finished. Returns how many results are not."""
    filler: Callable[[Path, Sequence[Block]], None]
    on_ranks = hasattr(pool, "on_every_rank")
    if on_ranks and h5py.get_config().mpi:
        filler, how = partial(_fill_together, pool), f"parallel HDF5 (mpio, {pool.size + 1} ranks)"
    else:
        filler, how = fill_alone, "one process" + (" (this h5py has no MPI)" if on_ranks else "")
    folder.require_manifest()
    folder.create()
    with claimed(folder, ARCHIVE):
        remove_partials(folder.root, folder.archive.name)
        finished = FinishedWork(folder)
        write_archive(folder.archive, finished.contents(), filler)
    total, missing = len(finished.plan["results"]), finished.count_unfinished()
    print(f"Gathered {total - missing} of {total} results into {folder.archive} with {how}.")
    return missing


class FinishedWork:
    """What a run's folder holds of its current plan."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        plan_id = folder.require_manifest()["plan"]
        self.journal: OutputIndex = read_journals(folder, plan_id)
        tasks = [sorted(self.journal.outputs.items()), sorted(self.journal.failures.items())]
        self.state = f"{plan_id}/{digest_of(tasks)}"
        self.plan: dict[str, Any] = read_json(folder.plan(plan_id)) or {}
        if not self.plan:
            raise self._damaged(f"{folder.plan(plan_id)} cannot be read")

    def count_unfinished(self) -> int:
        return sum(bool(self._why_unfinished(tasks)) for _, tasks in self._cases())

    def contents(self) -> Contents:
        folder = self._folder
        if not self.journal.plan and folder.archive.exists():
            raise self._damaged(f"{folder.slices} does not say what is finished")
        attempts = (read_attempts(folder, part) for part in folder.known_slices())
        history = sorted(itertools.chain(*attempts), key=lambda attempt: attempt["started"])
        labels = self.plan["datasets"]
        provenance = {
            "config_text": self.plan["config_text"],
            "versions": history[-1]["software"] if history else {},
            "inputs": self.journal.inputs,
            "history": history,
        }
        return Contents(self.plan["seed"], self._entries(), labels, provenance, self.state)

    def _cases(self) -> Iterator[tuple[ResultSpec, range]]:
        first = 0
        for result in self.plan["results"]:
            yield ResultSpec.of(result), range(first, first + result["tasks"])
            first += result["tasks"]

    def _why_unfinished(self, tasks: range) -> str:
        missing = [task for task in tasks if task not in self.journal.outputs]
        failures = (self.journal.failures.get(task) for task in missing)
        return next(filter(None, failures), NOT_FINISHED) if missing else ""

    def _entries(self) -> Iterator[ResultData]:
        units = ShardStore(self._folder.shards).units

        def pieces(output: Mapping[str, list[str]]) -> dict[str, list[dict[str, Piece]]]:
            try:
                return {group: [units[name].pieces() for name in output[group]] for group in output}
            except KeyError:
                raise self._damaged(
                    f"finished work is missing from {self._folder.shards}"
                ) from None

        for spec, tasks in self._cases():
            if why := self._why_unfinished(tasks):
                yield ResultData(spec, unfinished=why)
            else:
                outputs = (pieces(self.journal.outputs[task]) for task in tasks)
                yield ResultData(spec, pieces_by_dataset(outputs))

    def _damaged(self, what: str) -> RunError:
        return RunError(f"Cannot gather: {what}. Run again, which redoes only what is lost.")


def _fill_together(pool: Any, path: Path, blocks: Sequence[Block]) -> None:
    ranks = pool.size + 1
    shares = [(path, blocks[rank::ranks]) for rank in range(ranks)]
    for error in pool.on_every_rank(_fill_share, shares):
        if error:
            raise error


def _fill_share(
    share: tuple[Path, Sequence[Block]], time_is_up: Callable[[], bool]
) -> Exception | None:
    """Opening and closing are the only collective calls, and every rank reaches both."""
    from mpi4py import MPI

    path, blocks = share
    try:
        with h5py.File(path, "r+", driver="mpio", comm=MPI.COMM_WORLD) as file:
            try:
                fill(file, blocks)
            finally:
                file.flush()  # Each rank's node must sync its own writes.
    except Exception as error:
        return error
    return None
