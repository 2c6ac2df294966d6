"""Joins a run's finished units into its archive."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import h5py

from hpcmdf.archive.atomic import PARTIAL, remove_partials
from hpcmdf.archive.joining import Piece, pieces_by_dataset
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.archive.writing import Block, Contents, ResultData, extend_draft, fill, write_archive
from hpcmdf.engine.storage.attempts import read_attempts
from hpcmdf.engine.storage.folder import RunFolder, read_json
from hpcmdf.engine.storage.lock import ARCHIVE, claimed
from hpcmdf.engine.storage.output_index import merged_index
from hpcmdf.engine.storage.shards import PackedUnit, ShardStore
from hpcmdf.engine.storage.stored_plan import id_of_plan
from hpcmdf.errors import RunError


def gather(folder: RunFolder, pool: Any = None, from_draft: bool = False) -> int:
    """Write the archive from all that is finished. Returns how many results are missing.

    If `pool` is of MPI ranks, and h5py has MPI, the ranks share the writing. A draft has no
    checksum, so only the run that has just made it should start `from_draft`.
    """
    filler, how = None, "one process"
    if hasattr(pool, "on_every_rank"):  # Importing `MpiPool` to ask would load MPI.
        if not h5py.get_config().mpi:
            how += " (this h5py has no MPI)"
        elif pool.all_respond():
            filler = partial(_fill_together, pool)
            how = f"parallel HDF5 (mpio, {pool.size + 1} ranks)"
    folder.require_run_file()
    folder.create()
    with claimed(folder, ARCHIVE):
        remove_partials(folder.root, folder.archive.name)
        finished = FinishedWork(folder)
        folder.summary.unlink(missing_ok=True)
        draft = finished.draft if from_draft else None
        missing = write_archive(folder.archive, finished.contents(), draft, filler)
    total = len(finished.plan["results"])
    print(f"Gathered {total - missing} of {total} results into {folder.archive} with {how}.")
    return missing


def gather_ahead(folder: RunFolder, time_is_up: Callable[[], bool]) -> None:
    """A worker's job: add what is finished to a draft, which leaves little to gather at the end."""
    with suppress(Exception):  # The draft is then lost, and the gather reports any lasting fault.
        finished = FinishedWork(folder)
        contents = finished.contents()
        entries = itertools.takewhile(lambda _: not time_is_up(), contents.entries)
        extend_draft(finished.draft, replace(contents, entries=entries))


class FinishedWork:
    """What a run's folder holds of its current plan."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self.index = merged_index(folder)
        path = folder.plan(self.index.plan)
        self.plan: Any = read_json(path)
        if not isinstance(self.plan, dict) or id_of_plan(self.plan) != self.index.plan:
            raise self._damaged(f"{path} is missing or damaged")
        # An attempt only adds to its index, so all that its draft holds stays valid.
        self.draft = folder.checkpoints / f"draft.{self.index.plan}-{self.index.started}{PARTIAL}"

    def contents(self) -> Contents:
        """What to write in the archive. No array is read until it is written."""
        folder = self._folder
        if not self.index.started and folder.archive.exists():
            raise self._damaged(f"{folder.slices} does not say what is finished")
        attempts = (read_attempts(folder, part) for part in folder.known_slices())
        history = sorted(itertools.chain(*attempts), key=lambda attempt: attempt["started"])
        labels = self.plan["datasets"]
        provenance = {
            "config_text": self.plan["config_text"],
            "versions": history[-1]["software"] if history else {},
            "inputs": self.index.inputs,
            "history": history,
        }
        return Contents(self.plan["seed"], self._entries(), labels, provenance, self.index.state)

    def _entries(self) -> Iterator[ResultData]:
        numbers = itertools.count()
        for result in self.plan["results"]:
            tasks = list(itertools.islice(numbers, result["tasks"]))
            missing = [task for task in tasks if task not in self.index.outputs]
            failures = filter(None, map(self.index.failures.get, missing))
            why = next(failures, "not finished") if missing else ""
            yield ResultData(ResultSpec.of(result), self._pieces(tasks), why)

    @cached_property
    def _units(self) -> dict[str, PackedUnit]:
        return ShardStore(self._folder.shards, verify=False).units

    def _pieces(self, tasks: list[int]) -> Iterator[tuple[str, list[Piece]]]:
        outputs = (self.index.outputs[task] for task in tasks)
        try:
            yield from pieces_by_dataset(outputs, lambda name: self._units[name].pieces()).items()
        except KeyError:
            raise self._damaged(f"finished work is missing from {self._folder.shards}") from None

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
    """Write one rank's blocks, and return any error.

    Opening, flushing and closing are collective, so a rank must do them even if its writes fail.
    """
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
