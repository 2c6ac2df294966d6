"""A cheap analysis that uses all of the contract, for testing the engine without astronomy."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from hpcmdf.core.result import Result, Section
from hpcmdf.core.settings import InputFile, Settings
from hpcmdf.core.work import CONVERGED, Analysis, Dataset, Outline, Step, Task, Unit, pack_json
from hpcmdf.errors import InputError


class Walk(Settings):
    steps: int = 3
    pause: float = 0.0
    """Seconds that each step sleeps."""
    queue: int = 0
    checkpoints: bool = True
    width: int = 4


class ToySettings(Settings):
    file: InputFile | None = None
    chains: int = 2
    units: int = 3
    walk: Walk = Walk()
    scale: float = 1.0
    converges: bool = True
    summary: bool = True
    label: str = "toy"
    unit_seconds: float | None = None
    """The cost that each walk states. By default, its sleeps."""


def log(event):
    """Tests learn what was computed, and where, from the file that TOY_LOG names."""
    if path := os.environ.get("TOY_LOG"):
        with Path(path).open("a") as file:
            file.write(f"{event} {os.getpid()}\n")


def misbehave(key):
    if key == os.environ.get("TOY_RAISE"):
        raise ZeroDivisionError("as asked")
    if key == os.environ.get("TOY_DIE"):
        os.kill(os.getpid(), signal.SIGKILL)


def hold(context, key, state):
    """Units whose keys start with TOY_HOLD go no further while the file TOY_GATE exists."""
    if key.startswith(os.environ.get("TOY_HOLD", "none")):
        logged = False
        while Path(os.environ["TOY_GATE"]).exists():
            if state:
                context.checkpoint(state)
                if context.slot and context.slot.advanced and not logged:
                    log(f"checkpointed {key}")
                    logged = True
            time.sleep(0.02)


def read(context, path):
    log("read -")
    try:
        return {"offset": np.array(float(path.read_text())), "source": pack_json(path.name)}
    except ValueError:
        raise InputError(f"{path} must hold one number.") from None


def stride(seed):
    log("stride -")
    misbehave("stride")
    return np.random.default_rng(seed).normal()


def walk(context, key, settings):
    restored = context.restore()
    log(f"{'resume' if restored else 'start'} {key}")
    misbehave(key)
    done, position, rng = restored or (0, np.zeros(settings.width), context.rng)

    def state():
        return done, position, rng

    while done < settings.steps:
        position = position + rng.normal(size=settings.width)
        position += sum(context.map(stride, rng.integers(1 << 30, size=settings.queue)))
        done += 1
        if settings.pause:
            time.sleep(settings.pause)
        if settings.checkpoints:
            context.checkpoint(state)
        if done == 1:
            hold(context, key, state if settings.checkpoints else None)
    offset = sum(float(source["offset"]) for source in context.inputs)
    return {"position": position[None] + offset, "key": np.array([key.encode()])}


def summarise(context, scale, converges, label):
    log("summarise -")
    total = sum(source["position"].sum() for source in context.inputs)
    return {"total": scale * total, CONVERGED: converges, "label": pack_json(label)}


READ = Step("toy read", 1, read)
WALK = Step("toy walk", int(os.environ.get("TOY_WALK_VERSION", 1)), walk)
SUMMARISE = Step("toy summary", 1, summarise)


def chain_task(settings, chain):
    seconds = settings.unit_seconds or settings.walk.steps * settings.walk.pause

    def walk_unit(name, inputs):
        key = f"{chain}/{name}"
        drives = settings.walk.queue > 0
        return Unit(WALK, key, (key, settings.walk), inputs, seconds=seconds, drives_pool=drives)

    def rounds():
        inputs = ()
        if settings.file:
            inputs = (Unit(READ, "read", (settings.file,), files=(settings.file,)),)
            yield inputs
        units = [walk_unit(number, inputs) for number in range(settings.units - 1)]
        finished = yield units
        # The second round depends on the numbers of the first.
        rising = not finished or finished[0].arrays["position"][0, 0] > 0
        last = walk_unit("up" if rising else "down", inputs)
        yield [last]
        return {"walks": [*units, last], **({"input": inputs} if inputs else {})}

    return Task(f"chain {chain}", rounds, seconds=seconds * settings.units)


def plan(settings):
    chains = [chain_task(settings, chain) for chain in range(settings.chains)]

    def rounds(*outputs):
        inputs = tuple(item.unit for output in outputs for item in output["walks"])
        arguments = (settings.scale, settings.converges, settings.label)
        summary = Unit(SUMMARISE, "summary", arguments, inputs)
        yield [summary]
        return {"": [summary]}

    return [*chains, Task("summary", rounds, needs=tuple(chains))] if settings.summary else chains


def outline(settings, compute):
    lines = [f"{settings.chains} chains"]
    if settings.file:
        unit = Unit(READ, "read", (settings.file,), files=(settings.file,))
        lines.append(f"offset {compute(unit)['offset']}")
    return Outline(lines, sum(task.seconds for task in plan(settings)))


class ToyResult(Result):
    kind = "toy"

    def answer(self):
        return f"{self.data['walks/position'].shape[0]} walks."

    def cautions(self):
        return [] if self.converged else ["It has not converged."]

    def row(self):
        return {
            "total": float(self.data.get("total", np.array(np.nan))[()]),
            "converged": self.converged,
        }

    def table(self):
        raise NotImplementedError

    def plot(self, ax=None):
        raise NotImplementedError

    def section(self):
        return Section()

    def citations(self):
        return []


ANALYSIS = Analysis(
    settings=ToySettings,
    plan=plan,
    outline=outline,
    result=ToyResult,
    datasets={
        "position": Dataset("m", "(walk, axis): where each walk ended"),
        "key": Dataset("text", "(walk): its unit"),
        "offset": Dataset("m", "(chain): the number in the input file"),
        "source": Dataset("text", "(chain): JSON, the input file's name"),
        "total": Dataset("m", "sum of all positions"),
        "label": Dataset("text", "JSON: the label"),
        CONVERGED: Dataset("1", "as the settings say"),
    },
    template="analyses:\n  toy:\n    kind: toy\n",
)
