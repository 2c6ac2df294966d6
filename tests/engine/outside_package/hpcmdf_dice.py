"""The smallest package that adds a kind of analysis to hpcmdf: it throws dice."""

from functools import partial

from hpcmdf.core.result import Chart, Result, Section
from hpcmdf.core.settings import Settings
from hpcmdf.core.work import Analysis, Dataset, Outline, Step, Task, Unit


class DiceSettings(Settings):
    batches: int = 2
    """How many batches of 100 throws."""


def throw(context):
    return {"throws": context.rng.integers(1, 7, 100)}


THROW = Step("dice-throw", 1, throw)


def rounds(settings):
    units = [Unit(THROW, f"batch/{number}", seconds=1e-4) for number in range(settings.batches)]
    yield units
    return {"": units}


class Throws(Result):
    kind = "dice"

    def answer(self):
        return f"{self.data['throws'].shape[0]} throws have a mean of {self.row()['mean']:.2f}."

    def cautions(self):
        return []

    def row(self):
        return {"mean": float(self.data["throws"][()].mean())}

    def table(self):
        from astropy.table import Table

        return Table([self.row()])

    def plot(self, ax=None):
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots()[1]
        ax.hist(self.data["throws"][()], bins=6)
        return ax

    def section(self):
        return Section(charts={"throws": Chart.of_axes("How often each face fell.", self.plot)})

    def citations(self):
        return []


ANALYSIS = Analysis(
    settings=DiceSettings,
    plan=lambda settings: [Task("throws", partial(rounds, settings))],
    outline=lambda settings, compute: Outline([f"{settings.batches} batches"], seconds=0.0),
    result=Throws,
    datasets={"throws": Dataset("1", "the face that fell")},
    template="analyses:\n  game:\n    kind: dice\n    batches: 2\n",
)
