"""The one contract between the science and the engine.

An analysis turns settings into tasks. A task plans units in rounds and names the units that are
its output. The engine computes units, wherever it likes, and joins outputs into a result.
"""

import hashlib
import json
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from hpcmdf.core.settings import Settings

type Arrays = Mapping[str, np.ndarray]
"""What a unit computes: numbers, booleans or fixed-length bytes, never objects."""

CONVERGED = "converged"
"""An output with a false value under this name marks its result as not converged."""


class Context(Protocol):
    """All that the engine hands to a unit."""

    @property
    def rng(self) -> np.random.Generator:
        """The unit's own random generator, which `unit_rng` seeds."""

    @property
    def inputs(self) -> Sequence[Arrays]:
        """The arrays of `Unit.inputs`, in order."""

    def map[Item, Answer](
        self, function: Callable[[Item], Answer], items: Iterable[Item]
    ) -> list[Answer]:
        """Call `function` on each item, and return the answers in order.

        The calls may be spread over the pool if the unit `drives_pool`. Otherwise they run here.
        A worker is sent `function` once for as long as the same object is passed, so it may
        carry data.
        """

    def restore(self) -> Any | None:
        """The state last given to `checkpoint`, if there is one that can be read."""

    def checkpoint(self, state: Callable[[], Any]) -> None:
        """Call this often, at points from which the unit could resume with `state()`.

        It saves the state when a checkpoint is due. If the run must stop, it saves and then raises.
        """


@dataclass(frozen=True)
class Step:
    """One kind of computation. Raise `version` whenever its numbers change."""

    name: str
    version: int
    compute: Callable[..., Arrays]
    """A module-level function, called as `compute(context, *unit.arguments)`."""


@dataclass(frozen=True, eq=False)
class Unit:
    """The smallest piece of work that is scheduled and saved.

    Its fingerprint covers its step, key, arguments, files' bytes, inputs' fingerprints and the
    campaign's seed. Units with one fingerprint are computed once.
    """

    step: Step
    key: str
    """The unit's name within its result. Only this and the campaign's seed set its generator."""
    arguments: tuple[Any, ...] = ()
    """The settings and plain values for the step. Pass only those that affect its numbers."""
    inputs: tuple[Unit, ...] = ()
    """The units whose arrays it reads, from earlier rounds or from the tasks that it needs."""
    files: tuple[Path, ...] = ()
    """Every file it reads. Such units run before all others, so bad input costs no compute."""
    seconds: float = 0.0
    """Likely CPU time, to size messages and to estimate the time left."""
    seconds_to_follow: float = 0.0
    """Likely CPU time of the units that the next round will plan because of this one."""
    drives_pool: bool = False
    """If there are fewer such units than workers, run it on the dispatcher and spread its `map`."""


@dataclass(frozen=True)
class Finished:
    """A computed unit. Each of its arrays is read only when asked for."""

    unit: Unit
    arrays: Arrays


type RoundsOf[Outcome] = Generator[Sequence[Unit], Sequence[Finished], Outcome]
type Rounds = RoundsOf[Mapping[str, Sequence[Unit]]]
"""Yields a round of units, is sent them back finished, and at last returns its output.

The output maps a group's name ("" for the result's top level) to units. The arrays that share a
name in a group are joined along their first axis, in order. Any other joining is itself a unit.
A resume replays the rounds, so they must be quick and depend on nothing but what they are sent.
"""

type Output = Mapping[str, Sequence[Finished]]


@dataclass(frozen=True, eq=False)
class Task:
    """A chain of rounds, such as one fit. A slice of a job array owns whole tasks."""

    name: str
    rounds: Callable[..., Rounds]
    """Called with the `Output` of each task in `needs`, once those are complete."""
    needs: tuple[Task, ...] = ()
    """Earlier tasks of the same plan."""
    seconds: float = 0.0
    """Likely CPU time of all its rounds, as far as the settings tell."""
    units: int = 1
    """About how many units it will plan."""


@dataclass(frozen=True)
class Outline:
    """What `hpcmdf check` prints for one result."""

    lines: Sequence[str]
    seconds: float
    disk_bytes: float = 0.0
    """The likely size of its saved units and of its part of the archive."""


@dataclass(frozen=True)
class Dataset:
    """How the archive labels an array."""

    unit: str
    description: str


@dataclass(frozen=True)
class Analysis:
    """One `kind:` of the config. Importing its module loads no numba or dynesty."""

    settings: type[Settings]
    plan: Callable[[Any], Sequence[Task]]
    """Turns settings into tasks. It must be quick, and compute nothing."""
    outline: Callable[[Any, Callable[[Unit], Arrays]], Outline]
    """Describes the inputs and the likely cost, given settings and a way to compute a unit."""
    result: Callable[[Mapping[str, Any], Mapping[str, Any], int], Any]
    """Makes a `Result` from (settings as plain values, datasets, seed): a class or a function."""
    datasets: Mapping[str, Dataset]
    """Every array that an output may hold, by its name within its group."""
    template: str
    """The commented YAML that `hpcmdf init` prints."""


class RoundStepper[Outcome]:
    """Steps through a task's rounds: `units` is the round that waits to be computed."""

    outcome: Outcome
    """What the rounds returned. It is set once `units` is None."""

    def __init__(self, rounds: RoundsOf[Outcome]) -> None:
        self._rounds = rounds
        self.units: Sequence[Unit] | None = None
        self.send(None)

    def send(self, finished: Any) -> None:
        """Hand back the finished units of this round, and move on to the next."""
        try:
            self.units = list(self._rounds.send(finished))
        except StopIteration as end:
            self.units, self.outcome = None, end.value


def run_rounds[Outcome](rounds: RoundsOf[Outcome], compute: Callable[[Unit], Arrays]) -> Outcome:
    """Compute every round in this process, and return what the rounds return."""
    stepper = RoundStepper(rounds)
    while stepper.units is not None:
        stepper.send([Finished(unit, compute(unit)) for unit in stepper.units])
    return stepper.outcome


def unit_rng(seed: int, key: str) -> np.random.Generator:
    """The generator of the unit with this key, in a campaign with this seed."""
    digest = hashlib.sha256(f"{seed}/{key}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


def pack_json(value: Any) -> np.ndarray:
    """Text or a small record, as an array of one fixed-length string."""
    return np.array([json.dumps(value).encode()])


def unpack_json(array: Any, row: int = 0) -> Any:
    """The value that `pack_json` packed."""
    return json.loads(bytes(array[row]))
