"""What a job asks for, and how one cluster provides it."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from hpcmdf.engine.durations import parse_duration
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.settings import Settings
from hpcmdf.yamlfile import read_yaml

SHIPPED = Path(__file__).parent / "files"

Seconds = Annotated[float, BeforeValidator(parse_duration)]
Text = Annotated[
    str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)
]
Word = Annotated[Text, StringConstraints(pattern=r"^[\w.,:@+/=-]+$")]
Line = Annotated[Text, StringConstraints(pattern=r"^[^\r\n]+$")]


class Resources(Settings):
    """A config's `resources:` override the site's, and options of `submit` override both."""

    nodes: int = Field(1, ge=1, le=100_000)
    """Nodes of the one MPI job. Each slice of an array has one node."""
    cores_per_node: int | None = Field(None, ge=1, le=10_000)
    """MPI ranks on each node, or processes in each slice. If unset, whole nodes are taken."""
    time: Seconds = 12 * 3600
    """Time limit of each attempt, such as 12h or 1-00:00:00. The job requeues until it is done."""
    array: int = Field(0, ge=0, le=10_000)
    """Split the campaign into a job array of at most this many slices. 0 is one MPI job."""
    memory_per_core: Annotated[str, StringConstraints(pattern=r"^\d+[KMGT]B?$")] | None = None
    """Such as 2G or 500M."""


class Site(Resources):
    """One cluster, or one of its queues."""

    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    sbatch: tuple[Annotated[Line, StringConstraints(pattern=r"^-[^\r\n]+$")], ...] = ()
    """Any other options, such as --constraint=icelake."""
    modules: tuple[Word, ...] = ()
    """Each is given to `module load`."""
    environment: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")], Text] = Field(
        default_factory=dict
    )
    """Variables to export, exactly as written."""
    setup: tuple[Line, ...] = ()
    """Lines of shell to run after those."""
    launcher: Line = "srun --mpi=pmi2"
    """Starts the MPI ranks."""
    command: Line = shlex.join([sys.executable, "-P", "-m", "hpcmdf"])
    """Starts hpcmdf. By default, the installation that submits."""
    warning: Seconds = 180
    """How long before the time limit the run starts to pause. At most half the limit is used."""
    max_requeues: int = Field(200, ge=0)


def read_site(name: str) -> Site:
    """The profile in this file, or with this name among the user's or the shipped ones."""
    personal = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config")).expanduser() / "hpcmdf"
    folders = (SHIPPED / "sites", personal / "sites")
    named = {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}
    path = Path(name) if Path(name).is_file() else named.get(name)
    if path is None:
        raise InputError(
            f"There is no site profile {name!r}. {did_you_mean(name, named)} "
            "Or give the path of your own."
        )
    document = read_yaml(path)
    return document.validate(Site, document.values)
