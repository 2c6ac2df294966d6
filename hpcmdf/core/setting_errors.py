"""Rewords pydantic's errors into one sentence for each setting that is wrong.

Where a setting may take several forms, pydantic reports why the value fits none of them. Only the
errors of the form that the user most likely meant are kept. Each form is a "branch" of a union.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from hpcmdf.errors import did_you_mean

type Keys = tuple[str | int, ...]
"""The path to a setting, such as ("hosts", 0, "file")."""
type Complaint = tuple[Keys, str]

UNKNOWN_KEY = "unknown_key"

_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "string": "text",
    "path": "a file's name",
    "list": "a list",
    "tuple": "a list",
    "dict": "a block of `key: value` settings",
    "model": "a block of `key: value` settings",
}


@dataclass(frozen=True)
class _Fault:
    """One of pydantic's errors, with its path split into the user's keys and the branches taken."""

    error: Mapping[str, Any]
    keys: Keys
    branches: tuple[tuple[Keys, str], ...]
    """The place and the branch of each union that it lies in, outermost first."""


def problems_in(error: ValidationError, values: Any) -> list[Complaint]:
    return _resolve([_fault(each, values) for each in error.errors(include_url=False)], depth=0)


def dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def _fault(error: Mapping[str, Any], value: Any) -> _Fault:
    """Follow the error's path through what the user gave. A step that is not there is a branch."""
    keys: Keys = ()
    branches = []
    for position, part in enumerate(error["loc"], 1):
        rest = error["loc"][position:]
        if isinstance(part, int) and isinstance(value, Mapping | str):
            continue  # One item was given for a list of them.
        if isinstance(part, int):
            keys += (part,)
            value = value[part] if isinstance(value, list | tuple) and part < len(value) else None
        elif not rest and error["type"] == "missing":
            keys += (part,)
        elif isinstance(value, Mapping) and part in value and not _is_tag(part, rest, value, error):
            keys += (part,)
            value = value[part]
        else:
            branches.append((keys, part))
    return _Fault(error, keys, tuple(branches))


def _is_tag(part: str, rest: Keys, block: Mapping[Any, Any], error: Mapping[str, Any]) -> bool:
    """Return whether a step names a union's branch, although the block has a key of that name."""
    if isinstance(block[part], Mapping):
        return False
    about_block = isinstance(error["input"], Mapping) and error["input"].keys() == block.keys()
    return about_block or (bool(rest) and rest[0] in block)


def _resolve(faults: Sequence[_Fault], depth: int) -> list[Complaint]:
    """Of each union's branches, report only the one that the user most likely meant."""
    problems = []
    unions: dict[Keys, dict[str, list[_Fault]]] = {}
    for fault in faults:
        if len(fault.branches) > depth:
            place, branch = fault.branches[depth]
            unions.setdefault(place, {}).setdefault(branch, []).append(fault)
        elif not _follows_from_another(fault, faults):
            problems.append(_complaint(fault))
    for place, branches in unions.items():
        fitting = [
            branch
            for branch in branches.values()
            if not all(fault.keys == place and _expected(fault.error) for fault in branch)
        ]
        if fitting:
            problems += _resolve(min(fitting, key=lambda each: _misfit(each, place)), depth + 1)
        else:
            errors = [fault.error for branch in branches.values() for fault in branch]
            problems.append((place, _wrong_kind(errors)))
    return problems


def _follows_from_another(fault: _Fault, faults: Sequence[_Fault]) -> bool:
    """Return whether a list is "too short" only because pydantic refused some of its items."""
    return fault.error["type"] == "too_short" and any(
        other.keys[:-1] == fault.keys and other is not fault for other in faults
    )


def _misfit(branch: Sequence[_Fault], place: Keys) -> tuple[int, int]:
    """How badly a block fits a branch: first by its unknown keys, then by its missing ones."""
    here = [fault.error for fault in branch if fault.keys == place]
    unknown = sum(error["ctx"]["misfit"] for error in here if error["type"] == UNKNOWN_KEY)
    return unknown, sum(fault.error["type"] == "missing" for fault in branch)


def _expected(error: Mapping[str, Any]) -> str:
    """Return the kind of value that was wanted, or "" if the error is not about its kind."""
    if error["type"] in ("literal_error", "enum"):
        return error["ctx"]["expected"]
    kind = re.fullmatch(r"([a-z]+)_(?:attributes_)?(type|parsing|from_float)", error["type"])
    return _EXPECTED.get(kind[1], "") if kind else ""


def _wrong_kind(errors: Sequence[Mapping[str, Any]]) -> str:
    """Say which kinds of value would do, with a hint if it looks like a common slip."""
    value = errors[0]["input"]
    kinds = list(dict.fromkeys(map(_expected, errors)))
    if _EXPECTED["float"] in kinds and _EXPECTED["int"] in kinds:
        kinds.remove(_EXPECTED["int"])
    if value is None:
        return f"has no value. Give {', or '.join(kinds)}."
    text = f"must be {', or '.join(kinds)}, not {_shown(value)}."
    choices = re.findall(r"'([^']*)'", " ".join(kind for kind in kinds if kind.startswith("'")))
    if isinstance(value, str) and choices:
        advice = did_you_mean(value, choices)
        return f"{text} {advice}" if advice.endswith("?") else text
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+(,\d+)+", value):
        return f"{text} Write numbers with a decimal point and no commas."
    if isinstance(value, list) and len(value) == 1 and kinds == ["text"]:
        return f'{text} A name in square brackets needs quotes: "[{value[0]}]".'
    if isinstance(value, str) and re.match(r"\w+[:=]\S", value):
        return f"{text} Write a colon and a space after each key."
    return text


def _complaint(fault: _Fault) -> Complaint:
    error, context = fault.error, fault.error.get("ctx", {})
    if error["type"] == UNKNOWN_KEY:
        return ((*fault.keys, context["key"]), f"is not a setting. {context['advice']}")
    if _expected(error):
        return (fault.keys, _wrong_kind([error]))
    if error["type"] == "missing":
        return (fault.keys, "is required.")
    if error["type"] in ("value_error", "assertion_error"):
        text = str(context["error"])
    elif error["type"] == "too_long":
        text = f"takes at most {context['max_length']:,} values, not {context['actual_length']}"
    elif error["type"] == "too_short":
        text = f"needs {context['min_length']} or more values"
    else:
        text = (
            f"{re.sub(r'^[A-Z][a-z]+ should', 'must', error['msg'])}, not {_shown(error['input'])}"
        )
    return (fault.keys, text if text.endswith((".", "?")) else f"{text}.")


def _shown(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
