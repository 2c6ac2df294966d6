"""`kind: census-mocks`: how mock skies are divided into units, and what `hpcmdf check` says."""

from collections.abc import Callable, Sequence
from functools import partial

from hpcmdf.core.work import Analysis, Arrays, Dataset, Outline, Rounds, Task, Unit, run_rounds
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.preparation import describe_hosts, host_rounds
from hpcmdf.satellites.realizations import costs, datasets
from hpcmdf.satellites.realizations.inputs import Scope
from hpcmdf.satellites.validation.mocks import MOCK_SURVEYS, MOCKS, MockOptions
from hpcmdf.satellites.validation.result import Validation
from hpcmdf.satellites.validation.settings import ValidationSettings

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


def _sky(settings: ValidationSettings) -> Unit:
    files = tuple(file for survey in settings.surveys for file in survey.files)
    return Unit(
        MOCK_SURVEYS, "sky", (Scope.of(settings),), files=files, seconds=costs.reading(files)
    )


def _mock_seconds(settings: ValidationSettings, tracers: int) -> float:
    plain = all(survey.response.sharp for survey in settings.surveys)
    drawn = 1.5 * settings.total
    found = round(min(0.12 * len(settings.surveys), 0.25) * settings.total)
    each = costs.tollerud(tracers, found, plain) / 10 + costs.newton(drawn, tracers, plain)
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
        inputs = (sky.unit, host.unit)
        units.append(
            Unit(MOCKS, f"mock/{first}", (options, scope, mocks), inputs, sky.unit.files, seconds)
        )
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
    datasets=datasets.OBSERVED | DATASETS,
    template=TEMPLATE,
)
