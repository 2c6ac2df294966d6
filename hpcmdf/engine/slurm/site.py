"""What a job asks for, and how one cluster provides it."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from hpcmdf.core.settings import Settings
from hpcmdf.core.yamlfile import read_yaml
from hpcmdf.engine.durations import parse_duration
from hpcmdf.errors import InputError, did_you_mean

SHIPPED = Path(__file__).parent / "files"


def _text(pattern: str, description: str) -> BeforeValidator:
    """Return a validator for text that matches `pattern`, and so is safe in the batch script."""

    def check(value: object) -> str:
        if type(value) not in (str, int, float) or not re.fullmatch(pattern, str(value)):
            raise ValueError(f"must be {description}, not {value!r}")
        return str(value)

    return BeforeValidator(check)


Seconds = Annotated[float, BeforeValidator(parse_duration)]
Text = Annotated[str, _text(r"(?s).*", "text")]
Line = Annotated[str, _text(r"\S.*", "one line")]
Word = Annotated[str, _text(r"[\w.,:@+/=-]+", "one word")]
Option = Annotated[str, _text(r"-.+", "one option, such as --constraint=icelake")]
Variable = Annotated[str, _text(r"[A-Za-z_]\w*", "a variable's name")]
Memory = Annotated[str, _text(r"(?i)\d+[KMGT]B?", "a size, such as 2G or 500M")]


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
    memory_per_core: Memory | None = None
    """Such as 2G or 500M."""


class Site(Resources):
    """One cluster, or one of its queues."""

    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    sbatch: tuple[Option, ...] = ()
    """Any other options, such as --constraint=icelake."""
    modules: tuple[Word, ...] = ()
    """Each is given to `module load`."""
    environment: dict[Variable, Text] = Field(default_factory=dict)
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
    personal = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "hpcmdf"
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
