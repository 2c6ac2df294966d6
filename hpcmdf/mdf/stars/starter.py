"""Writes a first config for a user's table of stars, for `hpcmdf init mdf FILE`.

It guesses from the columns' names which hold [Fe/H], its error, each star's galaxy and its
membership. The patterns match names as `letters` gives them: in lower case, without signs.
"""

import json
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.core.settings import validate
from hpcmdf.errors import InputError
from hpcmdf.io.tables import SeveralTables, TableFile, Tally, find_column, labels, measurements
from hpcmdf.io.tables.cells import letters
from hpcmdf.io.tables.delimited import SECTION
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarTable

type Ask = Callable[[str, list[str]], str]
"""Given a question and the choices, returns the user's choice."""

NO_COLUMN = "none"

_ERROR_MARK = "(e|d|er|err|error|sig|sigma|std|unc|uncertainty|[mp]?err|err[mp]|e[mp])"
"""Words that mark a column as an error when they come before or after its name, as in e_FeH."""
_NOT_THE_VALUE = rf"{_ERROR_MARK}feh.*|.*feh\d?{_ERROR_MARK}\d?|.*(flag|err|sig|unc).*|[fnoql]feh.*"
"""Names that mention [Fe/H] but hold something else: its error, or a flag such as CDS's f_FeH."""
_FEH_NAMES = (r"(feh|feonh)\d?", r".*feh.*", r"mh|met|metallicity|.*mhgsp.*")
"""Patterns for the name of the [Fe/H] column, from the most likely to the least."""
_STAR_OR_SYSTEM_NAMES = r"(object|obj|target)(name)?|name"
"""A column with such a name may name either each star or its system (a galaxy or a cluster)."""
_SYSTEM_NAMES = (
    rf"(dsph|system|sys|galaxy|gal|dwarf|ufd|satellite|cluster|gc|host|stream|{SECTION})(name|id)?"
    rf"|{_STAR_OR_SYSTEM_NAMES}"
)
_KNOWN_SYSTEMS = (
    r"(ant|aq[ru]|boo|can|car|cet|col|com|cra|cvn|dra|eri|fnx|for|gru|her|hor|hy[ad]|leo|peg|phe"
    r"|pi[cs]|psc|ret|sag|scl|scu|seg|sex|sgr|sxt|tri|tuc|um[ai]|urs|wil|[ls]mc)[a-z]*\d?"
    r"|(m|ngc|ic|pal|and)\d{1,4}"
)
"""The names of nearby dwarf galaxies and star clusters, and their usual abbreviations."""
_MEMBERSHIP_NAMES = r"mm|(is|p|prob|flag|f)?mem(b|ber|bership)?(prob|probability|flag)?|prob"
_MEMBER_WORDS = r"1|m|y|yes|t|true|mem|member"
_COLUMNS_SEARCHED = 100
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
    """Return a commented config that lists the file's columns, and names those to fit.

    Where several could be meant it calls `ask` or, without that, raises an error that lists them.
    """
    source = validate(TableFile, {"file": file, "table": table})
    try:
        names = source.column_names()
    except SeveralTables as several:
        likely = [key for key, columns in several.columns.items() if _feh_candidates(columns)]
        keys = [str(key) for key in likely or several.columns]
        table = _choose(f"Which table of {source.file.name} holds the stars?", keys, "--table", ask)
        return starter_config(file, feh=feh, feh_err=feh_err, table=table, m_v=m_v, ask=ask)
    which = f"Which column of {source.file.name} is"
    if feh is None:
        feh = _choose(f"{which} [Fe/H]?", _feh_candidates(names) or names, "--feh", ask)
    feh = find_column(names, feh, source.file)
    if feh_err is None and _has_errors_in_cells(source, feh):
        feh_err = feh
    if feh_err is None and (candidates := _error_candidates(names, feh)):
        feh_err = _choose(f"{which} the error of {feh}?", candidates, "--feh-err", ask)
    feh_err = None if feh_err in (None, NO_COLUMN) else find_column(names, feh_err, source.file)
    chosen = {"file": str(source.file), "table": table, "feh": feh, "feh_err": feh_err}
    every_row = validate(StarTable, {**chosen, "repeats": "all"})
    stars = read_stars(every_row)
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
        *_about_repeats(chosen),
        *_suggested_cuts(every_row, names),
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


def _feh_candidates(names: Sequence[str]) -> list[str]:
    values = [name for name in names if not re.fullmatch(_NOT_THE_VALUE, letters(name))]
    return _named(values, *_FEH_NAMES)


def _error_candidates(names: Sequence[str], feh: str) -> list[str]:
    name = letters(feh)
    stem = name.rstrip("0123456789")  # The error of feh2 may be feherr2.
    its_own = f"{_ERROR_MARK}{name}|{name}{_ERROR_MARK}|{stem}{_ERROR_MARK}{name[len(stem) :]}"
    of_iron = f"{_ERROR_MARK}fe(h|1|i)?|fe(h|1|i)?{_ERROR_MARK}"
    return _named(names, its_own, f"{_ERROR_MARK}feh?", of_iron, "err|error|sigma|unc|uncertainty")


def _has_errors_in_cells(source: TableFile, feh: str) -> bool:
    """Return whether the column's cells are written like -1.5 ± 0.1."""
    cells = next(source.chunks([feh], Tally()))[0][feh]
    return bool(np.isfinite(measurements(cells, f"{source.file}, column {feh!r}").errors).any())


def _about_repeats(chosen: dict[str, Any]) -> list[str]:
    """Return the setting that keeps one row for each star, if any star has several."""
    stars = read_stars(validate(StarTable, chosen))
    if any(reason.startswith("repeated") for reason in stars.dropped):
        return ["      repeats: one  # Some stars have several rows. Keep the best of each."]
    return ["      # repeats: one  # Some names are in several rows."] if stars.cautions else []


def _named(names: Sequence[str], *patterns: str) -> list[str]:
    """Return the names that match the first pattern that any name matches."""
    found = ([name for name in names if re.fullmatch(each, letters(name))] for each in patterns)
    return next(filter(None, found), [])


def _suggested_cuts(stars: StarTable, names: Sequence[str]) -> list[str]:
    """Return the config's lines that choose one galaxy of several, and suggest keeping members."""
    names = [name for name in names if names.count(name) == 1]
    systems, members = _named(names, _SYSTEM_NAMES), _named(names, _MEMBERSHIP_NAMES)
    # Any column of text may name systems, but wide surveys have too many columns to look through.
    others = names if len(names) <= _COLUMNS_SEARCHED else []
    table, _ = next(stars.chunks([str(stars.feh), *systems, *members, *others], Tally()))
    systems += [
        name for name in others if name not in systems and _holds_known_systems(table[name])
    ]
    indent, lines = " " * 8, []
    for name in systems:
        found, counts = np.unique(labels(stars.read([name])[0][name]), return_counts=True)
        is_certain = not re.fullmatch(_STAR_OR_SYSTEM_NAMES, letters(name))
        # Otherwise it names systems only if its names average several rows each.
        if len(found) > 1 and (is_certain or counts.sum() >= 3 * len(found)):
            order = np.argsort(-counts, kind="stable")[:_SYSTEMS_SHOWN]
            listing = ", ".join(f"{found[index]} ({counts[index]:,})" for index in order)
            lines = [
                "      where:",
                *_comment(f"The table holds {len(found)} systems: {listing}.", indent),
                f"{indent}{_quoted(name)}:  # Fill in the one to fit.",
            ]
            break
    for name in members:
        if rule := _membership_rule(stars, name):
            cut = f"{_quoted(name)}: {rule}"
            start = f"{indent}# {cut}" if lines else f"      # where: {{{cut}}}"
            return [*lines, f"{start}  # Keep only members."]
    return lines


def _holds_known_systems(cells: Any) -> bool:
    if cells.ndim > 1 or cells.dtype.kind in "biuf":
        return False
    distinct = np.unique(labels(cells[:10_000]))
    known = sum(bool(re.fullmatch(_KNOWN_SYSTEMS, letters(each))) for each in distinct.tolist())
    return 2 * known > len(distinct)


def _membership_rule(stars: StarTable, name: str) -> str | None:
    """Return the cut on a column that keeps its members, if there is one that keeps some stars."""
    cells = stars.read([name])[0][name]
    words = np.unique(labels(cells)).tolist()
    rules: list[Any] = [word for word in words if re.fullmatch(_MEMBER_WORDS, word, re.IGNORECASE)]
    # Integers of many different values are percentages, and not flags.
    if cells.dtype.kind == "f" or (cells.dtype.kind in "iu" and len(words) > 10):
        rules.insert(0, {"above": 50 if np.nanmax(cells) > 10 else 0.5})
    for rule in rules:
        with suppress(InputError):
            read_stars(validate(StarTable, {**dict(stars), "where": {name: rule}}))
            return _quoted(rule) if isinstance(rule, str) else f"{{above: {rule['above']}}}"
    return None


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    start = f"{indent}# "
    return textwrap.wrap(printable, 100, initial_indent=start, subsequent_indent=start)


def _quoted(value: object) -> str:
    """Write a value as JSON, which YAML also reads, so that a name such as "no" stays text."""
    return json.dumps(value, ensure_ascii=False)
