"""The init command, which prints a config to start from."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from hpcmdf.core.kinds import analysis_of
from hpcmdf.errors import InputError


def init(options: Namespace) -> int:
    analysis = analysis_of(options.kind)
    given = {name: getattr(options, name) for name in ("feh", "feh_err", "table", "m_v")}
    if options.file is None and all(value is None for value in given.values()):
        print(analysis.template, end="")
    elif options.file is None or options.kind != "mdf":
        raise InputError("A table of stars and its options go with `hpcmdf init mdf FILE`.")
    else:
        from hpcmdf.mdf.stars.starter import starter_config

        ask = _ask if sys.stdin.isatty() else None
        print(starter_config(options.file, ask=ask, **given), end="")
    return 0


def _ask(question: str, choices: Sequence[str]) -> str:
    """Ask on stderr, because stdout is usually redirected into the new config."""
    from rich.console import Console
    from rich.prompt import Prompt
    from rich.text import Text

    return Prompt.ask(Text(question), choices=list(choices), console=Console(stderr=True))
