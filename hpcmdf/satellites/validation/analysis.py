"""`kind: census-mocks`: its settings, and how its mock skies are divided into units.

Each mock sky has a known number of satellites. It is surveyed and counted as the real sky is, which
measures the bias of the census's estimators and the coverage of their intervals.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from hpcmdf.core.work import Analysis, Arrays, Dataset, Outline, Rounds, Task, Unit, run_rounds
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.tracers import describe_hosts, host_rounds
from hpcmdf.satellites.realizations import costs
from hpcmdf.satellites.realizations.inputs import INPUT_DATASETS, Scope
from hpcmdf.satellites.realizations.settings import SharedSettings
from hpcmdf.satellites.surveys.survey import Surveys
from hpcmdf.satellites.validation.mocks import MOCK_SURVEYS, MOCKS, MockOptions
from hpcmdf.satellites.validation.result import Validation

MOCKS_IN_UNIT = 10

TEMPLATE = """\
seed: 1
analyses:
  mock-surveys:
    kind: census-mocks   # Every value below is the default.
    mocks: 500
    surveys: [sdss]      # Surveys and hosts are set as for kind: satellites.
    edge: 0.5            # In the mocks, detection fades from 0.5 to 1.5 R_eff.
    total: 124           # the mean true number of satellites at M_V = 0
"""

_ESTIMATE = "For each mock, the 16th, 50th and 84th percentiles of N(<M_V) by the method of "
DATASETS = {
    "m_v": Dataset("mag", "The magnitudes at which the mocks are scored"),
    "true": Dataset("", "Each mock's true N(<M_V)"),
    "found": Dataset("", "How many of those are classical or were found"),
    "newton": Dataset("", _ESTIMATE + "Newton et al."),
    "tollerud": Dataset("", _ESTIMATE + "Tollerud et al."),
}


class ValidationSettings(SharedSettings):
    """Survey mock skies whose satellites are known, and score both estimators on them."""

    surveys: Surveys = Field(("sdss",), validate_default=True)
    """The surveys of each mock sky."""
    mocks: int = Field(500, ge=1, le=1_000_000)
    """How many skies."""
    pointings: int = Field(200, ge=5, le=10_000)
    """Realizations of each estimate for each of six observers; for Tollerud's, a tenth."""
    edge: float = Field(0.5, ge=0, le=1)
    """In the mocks, a sharp response fades out between (1 - edge) and (1 + edge) R_eff."""
    classical: int = Field(11, ge=1)
    """The true number of satellites that are as bright as `complete_to`."""
    total: float = Field(124, le=100_000)
    """The mean true number at M_V = 0. Between the two it is a power law in luminosity."""
    fit_sizes: bool = False
    """Estimate with sizes fitted to each mock's own satellites, in place of the true `sizes`."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.total <= self.classical or self.complete_to >= 0:
            raise ValueError("total must be above classical, and complete_to brighter than 0")
        return self


def _sky(settings: ValidationSettings) -> Unit:
    files = tuple(file for survey in settings.surveys for file in survey.files)
    return Unit(MOCK_SURVEYS, "sky", (Scope.of(settings),), (), files, costs.reading(files))


def _mock_seconds(settings: ValidationSettings, tracers: int) -> float:
    """Estimate one mock's CPU time. Each survey finds about 12% of its satellites."""
    all_sharp = all(survey.response.sharp for survey in settings.surveys)
    drawn = 1.5 * settings.total
    found = round(min(0.12 * len(settings.surveys), 0.25) * settings.total)
    each = costs.tollerud(tracers, found, all_sharp) / 10 + costs.newton(drawn, tracers, all_sharp)
    refit = costs.SIZE_AVERAGE * len(settings.surveys) * settings.fit_sizes
    return 0.003 + paper.OBSERVERS * settings.pointings * each + refit


def _rounds(settings: ValidationSettings) -> Rounds:
    sky, *hosts = yield from host_rounds(settings, [_sky(settings)])
    scope = Scope.of(settings)
    options = MockOptions(**{name: getattr(settings, name) for name in MockOptions.__annotations__})
    units = []
    for number, first in enumerate(range(0, settings.mocks, MOCKS_IN_UNIT)):
        host, mocks = hosts[number % len(hosts)], min(MOCKS_IN_UNIT, settings.mocks - first)
        seconds = mocks * _mock_seconds(settings, int(host.arrays["own"][0]))
        arguments, inputs = (options, scope, mocks), (sky.unit, host.unit)
        units.append(Unit(MOCKS, f"mock/{first}", arguments, inputs, sky.unit.files, seconds))
    yield units
    return {"": units, "sky": [sky.unit]}


def plan(settings: ValidationSettings) -> Sequence[Task]:
    seconds = settings.mocks * _mock_seconds(settings, settings.synthetic.tracers)
    units = 1 + settings.mocks // MOCKS_IN_UNIT
    return [Task("mocks", partial(_rounds, settings), seconds=seconds, units=units)]


def outline(settings: ValidationSettings, compute: Callable[[Unit], Arrays]) -> Outline:
    _, *hosts = run_rounds(host_rounds(settings, [_sky(settings)]), compute)
    tracers = sum(int(host.arrays["own"][0]) for host in hosts) // len(hosts)
    lines = [
        describe_hosts(settings, hosts),
        f"{settings.mocks:,} mock skies, each estimated by two methods",
    ]
    return Outline(lines, settings.mocks * _mock_seconds(settings, tracers))


ANALYSIS = Analysis(
    settings=ValidationSettings,
    plan=plan,
    outline=outline,
    result=Validation,
    datasets=INPUT_DATASETS | DATASETS,
    template=TEMPLATE,
)
