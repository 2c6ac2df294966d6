"""A suite of mock haloes, each of which is written and read back when it is needed."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field

from hpcmdf.recovery.mocks.galaxies import MockRecipe
from hpcmdf.recovery.mocks.snapshots import write_mock_halo
from hpcmdf.recovery.simulations.auriga import AurigaConventions, AurigaHalo
from hpcmdf.recovery.simulations.halo import MAX_HALOES, ParticleSelection, SimulatedHalo


class MockSuite(MockRecipe):
    """Generated haloes. Each is written in Auriga's layout, and read back as a real one is."""

    haloes: int = Field(default=28, ge=1, le=MAX_HALOES)
    """How many."""

    def sources(self) -> list[MockHalo]:
        recipe = MockRecipe(**{name: getattr(self, name) for name in MockRecipe.model_fields})
        return [MockHalo(f"halo_{number}", recipe) for number in range(1, self.haloes + 1)]


@dataclass(frozen=True)
class MockHalo:
    """One halo of a mock suite. Its name seeds it."""

    name: str
    recipe: MockRecipe
    files: tuple[Path, ...] = ()

    def read(self, selection: ParticleSelection) -> SimulatedHalo:
        with TemporaryDirectory(prefix="hpcmdf-mock-") as folder:
            paths = write_mock_halo(Path(folder), self.name, self.recipe)
            return AurigaHalo(self.name, paths, AurigaConventions()).read(selection)
