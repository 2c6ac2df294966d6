"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hpcmdf
from hpcmdf.engine.durations import parse_duration
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import InputError

EXIT_STATUSES = (
    "Exit status: 0 done, 1 a unit failed or did not converge, 2 bad input, "
    "75 paused and resumable."
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hpcmdf", description=hpcmdf.__doc__, epilog=EXIT_STATUSES
    )
    parser.add_argument("--version", action="version", version=f"hpcmdf {hpcmdf.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, function: str, summary: str, *positionals: str) -> argparse.ArgumentParser:
        # Only batch scripts call `requeue`, so it is left out of the help.
        listed = {} if name == "requeue" else {"help": summary}
        command = commands.add_parser(name, description=summary, **listed)  # type: ignore[arg-type]
        command.set_defaults(command=function)
        if "config" in positionals:
            command.add_argument("config", metavar="CONFIG", type=Path, help="a YAML file")
        if "folder" in positionals:
            command.add_argument("folder", metavar="DIR", type=Path, help="a run's folder")
        return command

    demo = add(
        "demo", "running:demo", "run all three analyses, small, with a report; needs no data"
    )
    _add_output(demo, default=Path("hpcmdf-demo"))
    _add_run_options(demo)
    _add_init_options(add("init", "starting:init", "print a commented config to start from"))
    data = add("data", "data:data", "list the public data sets, or download some")
    data.add_argument("names", metavar="NAME", nargs="*", help="a data set, or a config's file")
    data.add_argument("--all", action="store_true", help="download every data set")
    check = add("check", "checking:check", "read every input; print the plan and cost", "config")
    check.add_argument("--quick", action="store_true", help="guess the cost, with no timed trial")

    run = add("run", "running:run", "run or resume a campaign, and gather it when done", "config")
    _add_output(run)
    _add_run_options(run)
    _add_slice(run)

    submit = add("submit", "submitting:submit", "run a campaign through SLURM", "config")
    _add_output(submit)
    _add_submit_options(submit)

    status = add("status", "watching:status", "say what is done, running or failed", "folder")
    status.add_argument("--json", action="store_true", help="print it for scripts")
    gather = add("gather", "running:gather", "write DIR/archive.h5 from what is finished", "folder")
    gather.add_argument("--strict", action="store_true", help="exit 1 if any result is unfinished")
    report = add("report", "running:report", "write DIR/report.html, with figures", "folder")
    report.add_argument("-o", "--output", metavar="FOLDER", type=Path, help="write it elsewhere")
    report.add_argument(
        "--details",
        metavar="N",
        type=int,
        help="how many results get their own figures and tables (default: up to 12)",
    )
    for command in (run, submit, gather):
        command.add_argument("--report", action="store_true", help="write the report at the end")

    requeue = add("requeue", "watching:requeue", "the last step of a batch script", "folder")
    _add_slice(requeue)
    requeue.add_argument("--status", type=int, required=True, help="the launcher's exit status")
    requeue.add_argument("--most", type=int, default=200, help="how many requeues are allowed")
    return parser


def _add_output(command: argparse.ArgumentParser, default: Path | None = None) -> None:
    command.add_argument(
        "-o",
        "--output",
        dest="folder",
        metavar="DIR",
        type=Path,
        default=default,
        required=default is None,
        help="the run's folder" + (f" (default: {default})" if default else ""),
    )


def _add_slice(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--slice",
        metavar="STAGE-INDEX-COUNT",
        type=_explained(Slice.parse),
        default=WHOLE,
        help="one slice of a job array, in place of the whole campaign",
    )


def _add_run_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--workers",
        metavar="N",
        type=int,
        help="processes (default: every allowed core); under mpiexec or srun, the ranks are used",
    )
    for option, default, text in [
        ("--time-limit", None, "pause after this long, such as 2h"),
        ("--grace", "20s", "how long a pause waits for running units (default: 20s)"),
        ("--checkpoint-every", None, "default: as often as costs 1%% of the time"),
    ]:
        length = _explained(parse_duration)
        command.add_argument(option, metavar="TIME", type=length, default=default, help=text)


def _add_init_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("kind", metavar="KIND", help="such as mdf, satellites or recovery")
    command.add_argument(
        "file", metavar="FILE", type=Path, nargs="?", help="for mdf, a table of stars to start from"
    )
    command.add_argument("--feh", metavar="COLUMN", help="the table's [Fe/H]")
    command.add_argument("--feh-err", metavar="COLUMN", help="its error, or none")
    command.add_argument("--table", metavar="NAME", help="which table, if the file has several")
    command.add_argument("--m-v", metavar="MAG", type=float, help="the galaxy's M_V")


def _add_submit_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--site", required=True, help="generic, preemptible, or your own profile's name or path")
    add("--dry-run", action="store_true", help="print the batch script, and submit nothing")
    add("--partition", metavar="NAME")
    add("--account", metavar="NAME")
    add("--nodes", metavar="N", type=int, help="nodes of the MPI job")
    add("--cores-per-node", metavar="N", type=int, help="ranks on a node, or processes in a slice")
    add("--time", help="the time limit of each attempt, such as 12h")
    add("--array", metavar="N", type=int, help="slices of a job array; 0 for one MPI job")


def _explained(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Wrap `parse` so that argparse prints its error's message, and not a generic one."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert
