"""Write a config for a table of stars: `hpcmdf init mdf FILE`."""

import json
import re
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hpcmdf.core.settings import validate
from hpcmdf.errors import InputError
from hpcmdf.io.tables import SeveralTables, TableFile, Tally, column_names, find_column, texts
from hpcmdf.io.tables.columns import split_suffix
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarTable

Ask = Callable[[str, list[str]], str]
"""Given a question and the choices, returns the user's choice."""

NO_COLUMN = "none"

_ERROR_MARK = "(e|d|er|err|error|sig|sigma|std|unc|uncertainty|[mp]?err|err[mp]|e[mp])"
_NOT_THE_VALUE = rf"{_ERROR_MARK}feh.*|.*feh\d?{_ERROR_MARK}\d?|.*(flag|err|sig|unc).*|[fnoql]feh.*"
_FEH_NAMES = (r"(feh|feonh)\d?", r".*feh.*", r"mh|met|metallicity|.*mhgsp.*")
"""Patterns for a name without its signs, from the most to the least likely."""
_SYSTEM_NAMES = r"dsph|system|galaxy|gal|dwarf|satellite"
_MEMBERSHIP_NAMES = r"mm|p?mem(b|ber|bership)?(prob|probability)?|prob(mem(ber)?)?"
_SYSTEMS_SHOWN = 60


def starter_config(
    file: str | Path,
    *,
    feh: str | None = None,
    feh_err: str | None = None,
    table: int | str | None = None,
    m_v: float | None = None,
    ask: Ask | None = None,
) -> str:
    """A commented config that lists the file's columns, and names those to fit.

    Where several could be meant it calls `ask` or, without that, raises an error that lists them.
    """
    source = validate(TableFile, {"file": file, "table": table})
    try:
        names = source.column_names()
    except SeveralTables as several:
        likely = [
            key for key in several.keys if _feh_candidates(column_names(source.file, table=key))
        ]
        keys = [str(key) for key in likely or several.keys]
        table = _choose(f"Which table of {source.file.name} holds the stars?", keys, "--table", ask)
        return starter_config(file, feh=feh, feh_err=feh_err, table=table, m_v=m_v, ask=ask)
    which = f"Which column of {source.file.name} is"
    if feh is None:
        feh = _choose(f"{which} [Fe/H]?", _feh_candidates(names) or names, "--feh", ask)
    feh = find_column(names, feh, source.file)
    if feh_err is None and (candidates := _error_candidates(names, feh)):
        feh_err = _choose(f"{which} the error of {feh}?", candidates, "--feh-err", ask)
    feh_err = None if feh_err in (None, NO_COLUMN) else find_column(names, feh_err, source.file)
    chosen = {"file": str(source.file), "table": table, "feh": feh, "feh_err": feh_err}
    stars = read_stars(validate(StarTable, chosen))
    lines = [
        *_comment(f"Columns of {source.file.name}: {', '.join(names)}"),
        *_comment(f"{Tally(stars.rows, stars.dropped)} Stars to fit: {len(stars.feh):,}."),
        "seed: 1",
        "analyses:",
        f"  {_quoted(source.file.name.partition('.')[0].strip() or 'stars')}:",
        "    kind: mdf",
        "    stars:",
        *(f"      {key}: {_quoted(value)}" for key, value in chosen.items() if value is not None),
        *(["      # max_err: 0.2  # Keep errors strictly below this."] if feh_err else []),
        *_suggested_cuts(source, names),
        "    # The absolute V magnitude of the galaxy or halo that these stars sample.",
        "    m_v:  # Fill this in: Fornax is -13.4." if m_v is None else f"    m_v: {m_v}",
        "    m_v_err: 0.1",
        "    # window: [-4, -0.8]  # Fit only this range of [Fe/H].",
    ]
    return "\n".join(lines) + "\n"


def _choose(question: str, candidates: Sequence[str], option: str, ask: Ask | None) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if ask is None:
        raise InputError(
            f"{question} It could be any of: {', '.join(candidates)}. "
            f"Say which, as in {option} '{candidates[0]}'."
        )
    return ask(question, list(candidates))


def _letters(name: str) -> str:
    """A name without its unit, signs and capitals: "e_[Fe/H]" gives "efeh"."""
    stem, suffix = split_suffix(name)
    return re.sub(r"[^a-z\d]", "", (name if "/H" in suffix else stem).lower())


def _feh_candidates(names: Sequence[str]) -> list[str]:
    values = [name for name in names if not re.fullmatch(_NOT_THE_VALUE, _letters(name))]
    tiers = (_named(values, pattern) for pattern in _FEH_NAMES)
    return next(filter(None, tiers), [])


def _error_candidates(names: Sequence[str], feh: str) -> list[str]:
    whole = _letters(feh)
    stem = whole.rstrip("0123456789")
    beside = f"{_ERROR_MARK}{whole}|{whole}{_ERROR_MARK}|{stem}{_ERROR_MARK}{whole[len(stem) :]}"
    return _named(names, beside) or _named(names, "err|error|sigma|unc|uncertainty")


def _named(names: Sequence[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, _letters(name))]


def _suggested_cuts(source: TableFile, names: Sequence[str]) -> list[str]:
    """The cuts that a table of several galaxies needs, and that one with non-members may."""
    indent = " " * 8
    lines = []
    for name in _named(names, _SYSTEM_NAMES)[:1]:
        systems, counts = np.unique(texts(source.read([name])[0], name), return_counts=True)
        if len(systems) > 1:
            order = np.argsort(-counts, kind="stable")[:_SYSTEMS_SHOWN]
            listing = ", ".join(f"{systems[index]} ({counts[index]:,})" for index in order)
            lines += [
                "      where:",
                *_comment(f"The table holds {len(systems)} systems: {listing}.", indent),
                f"{indent}{_quoted(name)}:  # Fill in the one to fit.",
            ]
    for name in _named(names, _MEMBERSHIP_NAMES)[:1]:
        is_number = source.read([name])[0][name].dtype.kind in "iuf"
        cut = f"{_quoted(name)}: {'{above: 0.5}' if is_number else 'true'}"
        start = f"{indent}# {cut}" if lines else f"      # where: {{{cut}}}"
        lines.append(f"{start}  # Keep only members.")
    return lines


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    start = f"{indent}# "
    return textwrap.wrap(printable, 100, initial_indent=start, subsequent_indent=start)


def _quoted(value: object) -> str:
    """JSON's strings are YAML's too, so any name stays text."""
    return json.dumps(value, ensure_ascii=False)
