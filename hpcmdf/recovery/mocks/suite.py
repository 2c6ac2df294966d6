"""A suite of mock haloes, each of which is written and read back when it is needed."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from pydantic import Field, model_validator

from hpcmdf.core.settings import InputFile
from hpcmdf.errors import InputError
from hpcmdf.recovery.mocks.galaxies import MockRecipe
from hpcmdf.recovery.mocks.histories import AccretionHistory, read_histories
from hpcmdf.recovery.mocks.snapshots import write_mock_halo
from hpcmdf.recovery.simulations.auriga import AurigaConventions, AurigaHalo
from hpcmdf.recovery.simulations.halo import MAX_HALOES, ParticleSelection, SimulatedHalo


class MockSuite(MockRecipe):
    """Generated haloes. Each is written in Auriga's layout, and read back as a real one is."""

    haloes: int = Field(default=28, ge=1, le=MAX_HALOES)
    """The number of haloes."""
    histories: InputFile | None = None
    """Riley et al.'s table of Auriga's progenitors, to use in place of a power law."""

    @model_validator(mode="after")
    def _histories_replace_the_power_law(self) -> Self:
        for name in ("progenitors", "faintest", "brightest", "slope", "late"):
            if self.histories and getattr(self, name) != MockRecipe.model_fields[name].default:
                raise ValueError(f"`{name}` has no effect with `histories`; leave one of them out")
        return self

    def sources(self) -> list[MockHalo]:
        recipe = MockRecipe(**{name: getattr(self, name) for name in MockRecipe.model_fields})
        if not self.histories:
            return [MockHalo(f"halo_{number}", recipe) for number in range(1, self.haloes + 1)]
        histories = read_histories(self.histories)
        if len(histories) < self.haloes:
            raise InputError(
                f"{self.histories} has histories of {len(histories)} haloes, not {self.haloes}. "
                "Lower `haloes`."
            )
        return [
            MockHalo(f"halo_{number}", recipe, history, (self.histories,))
            for number, history in islice(histories.items(), self.haloes)
        ]


@dataclass(frozen=True)
class MockHalo:
    """One halo of a mock suite. Its name seeds it."""

    name: str
    recipe: MockRecipe
    history: AccretionHistory | None = None
    files: tuple[Path, ...] = ()

    def read(self, selection: ParticleSelection) -> SimulatedHalo:
        with TemporaryDirectory(prefix="hpcmdf-mock-") as folder:
            paths = write_mock_halo(Path(folder), self.name, self.recipe, self.history)
            return AurigaHalo(self.name, paths, AurigaConventions()).read(selection)
