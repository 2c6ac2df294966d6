"""Finds a column by its name, allowing for differences in letter case, spacing and unit."""

import re
import unicodedata
from collections.abc import Sequence

from hpcmdf.errors import InputError, did_you_mean


def folded(text: str) -> str:
    """Return text in a form for comparing: lower case, normalised Unicode, and _ for spaces."""
    return "_".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_suffix(name: str) -> tuple[str, str]:
    """Split "X(Mpc)" into "X" and "Mpc". The brackets of a ratio such as [Fe/H] hold no unit."""
    match = re.fullmatch(r"(.*[^\s_])\s*[(\[]([^()\[\]]*)[)\]]", name)
    return (match[1], match[2]) if match and "/H" not in match[2] else (name, "")


def letters(name: str) -> str:
    """Return a name without its unit, signs and capitals: "e_[Fe/H]" gives "efeh"."""
    return re.sub(r"[^a-z\d]", "", split_suffix(name)[0].lower())


def matches(names: Sequence[str], wanted: str) -> list[str]:
    """Return the names that are spelled most nearly as `wanted`."""
    return (
        [name for name in names if name == wanted]
        or [name for name in names if split_suffix(name)[0] == wanted]
        or [name for name in names if folded(name) == folded(wanted)]
        or [name for name in names if folded(split_suffix(name)[0]) == folded(wanted)]
    )


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """Return the one column that `wanted` names, in any letter case, with or without its unit."""
    found = matches(names, wanted)
    return found[0] if len(found) == 1 else None


def find_column(names: Sequence[str], wanted: str, file: object, hint: str = "") -> str:
    """Do as `match_column` does, but raise an error unless there is exactly one."""
    found = matches(names, wanted)
    if not found:
        raise InputError(f"{file} has no column {wanted!r}. {hint or did_you_mean(wanted, names)}")
    if len(found) > 1:
        raise InputError(
            f"{file} has {len(found)} columns that {wanted!r} could mean: {', '.join(found)}. "
            "Spell it as the file does, or give each column its own name."
        )
    return found[0]
