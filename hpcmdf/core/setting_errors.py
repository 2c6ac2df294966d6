"""Rewords pydantic's errors into one sentence for each setting that is wrong.

A setting that may take several forms is a union, and each form is one of its branches. Pydantic
reports why the value fits none of them. Only the errors of the most likely branch are kept.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from hpcmdf.errors import did_you_mean

type Keys = tuple[str | int, ...]
"""The path to a setting, such as ("hosts", 0, "file")."""
type Complaint = tuple[Keys, str]

type _Error = tuple[Keys, Mapping[str, Any]]
"""One of pydantic's errors, with the part of its path that has not yet been followed."""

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


def problems_in(error: ValidationError, values: Any) -> list[Complaint]:
    """Return the keys of each wrong setting in `values`, and what is wrong with it."""
    return _problems([(each["loc"], each) for each in error.errors()], values, ())


def dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def _problems(errors: Sequence[_Error], value: Any, keys: Keys) -> list[Complaint]:
    """Follow the errors' paths into `value`, which is what the user gave at these keys."""
    by_key: dict[Any, list[_Error]] = {}
    for path, error in errors:
        if path:
            by_key.setdefault(path[0], []).append((path[1:], error))
    # A list whose items were refused is also reported as too short, which would only mislead.
    own = [e for path, e in errors if not path and not (by_key and e["type"] == "too_short")]
    problems, branches = [_complaint(error, keys) for error in own], []
    for key, inner in by_key.items():
        rest, first = inner[0]
        if isinstance(key, int) and isinstance(value, Mapping | str):
            problems += _problems(inner, value, keys)  # One item was given in place of a list.
        elif isinstance(key, int):
            is_given = isinstance(value, list | tuple) and key < len(value)
            problems += _problems(inner, value[key] if is_given else None, (*keys, key))
        elif isinstance(value, Mapping) and key in value and first["input"] is not value:
            problems += _problems(inner, value[key], (*keys, key))
        elif not rest and first["type"] == "missing":
            problems.append(((*keys, key), "is required."))
        else:  # The key leads no deeper into the value, so it names a branch of a union.
            branches.append(inner)
    # A branch is likely if it objects to something other than the value's type.
    if likely := [each for each in branches if any(path or not _expected(e) for path, e in each)]:
        problems += _problems(min(likely, key=_misfit), value, keys)
    elif branches:
        problems.append((keys, _wrong_type([error for each in branches for _, error in each])))
    return problems


def _misfit(branch: Sequence[_Error]) -> tuple[int, int]:
    """Rank how badly a block fits a branch: by its unknown keys, and then by its missing ones."""
    here = [error for path, error in branch if not path]
    unknown = sum(error["ctx"]["misfit"] for error in here if error["type"] == UNKNOWN_KEY)
    return unknown, sum(error["type"] == "missing" for _, error in branch)


def _expected(error: Mapping[str, Any]) -> str:
    """Return the type of value that was wanted, or "" if the error is not about its type."""
    if error["type"] in ("literal_error", "enum"):
        return error["ctx"]["expected"]
    match = re.fullmatch(r"([a-z]+)_(?:attributes_)?(type|parsing|from_float)", error["type"])
    return _EXPECTED.get(match[1], "") if match else ""


def _wrong_type(errors: Sequence[Mapping[str, Any]]) -> str:
    """Say which types of value would do, with a hint if it looks like a common slip."""
    value = errors[0]["input"]
    types = list(dict.fromkeys(map(_expected, errors)))
    if _EXPECTED["float"] in types and _EXPECTED["int"] in types:
        types.remove(_EXPECTED["int"])
    if value is None:
        return f"has no value. Give {', or '.join(types)}."
    text = f"must be {', or '.join(types)}, not {_shown(value)}."
    choices = re.findall(r"'([^']*)'", " ".join(name for name in types if name.startswith("'")))
    if isinstance(value, str) and choices:
        advice = did_you_mean(value, choices)
        return f"{text} {advice}" if advice.endswith("?") else text
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+(,\d+)+", value):
        return f"{text} Write numbers with a decimal point and no commas."
    if isinstance(value, list) and len(value) == 1 and types == ["text"]:
        return f'{text} A name in square brackets needs quotes: "[{value[0]}]".'
    if isinstance(value, str) and re.match(r"\w+[:=]\S", value):
        return f"{text} Write a colon and a space after each key."
    return text


def _complaint(error: Mapping[str, Any], keys: Keys) -> Complaint:
    """Reword one error, which is about the setting with these keys."""
    context = error.get("ctx", {})
    if error["type"] == UNKNOWN_KEY:
        return ((*keys, context["key"]), f"is not a setting. {context['advice']}")
    if _expected(error):
        return (keys, _wrong_type([error]))
    if error["type"] == "missing":
        return (keys, "is required.")
    if error["type"] in ("value_error", "assertion_error"):
        text = str(context["error"])
    elif error["type"] == "too_long":
        text = f"takes at most {context['max_length']:,} values, not {context['actual_length']}"
    elif error["type"] == "too_short":
        text = f"needs {context['min_length']} or more values"
    else:
        rule = re.sub(r"^[A-Z][a-z]+ should", "must", error["msg"])
        text = f"{rule}, not {_shown(error['input'])}"
    return (keys, text if text.endswith((".", "?")) else f"{text}.")


def _shown(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
