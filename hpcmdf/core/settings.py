"""What all settings share: a frozen pydantic base class, and the types of files and quantities.

`validate` builds settings from a config or from a Python call, and rewords any errors.
"""

import difflib
import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from hpcmdf.core.setting_errors import UNKNOWN_KEY, Keys, dotted, problems_in
from hpcmdf.errors import InputError, did_you_mean

DATA_VARIABLE = re.compile(r"\$(\{HPCMDF_DATA\}|HPCMDF_DATA\b)")
_PROBLEMS_SHOWN = 10
_NUMBERS = (int, float, int | None, float | None)


class DottedThousands(float):
    """A number written like 2.000, which is two thousand in much of the world."""


# Finding near matches is slow, and is repeated for each point of a sweep and branch of a union.
@lru_cache
def _about_unknown_keys(unknown: tuple[str, ...], known: tuple[str, ...]) -> dict[str, Any]:
    """Return the context of an error about unknown keys.

    `misfit` ranks a union's branches: an unknown key adds 2, or 1 if it looks like a misspelling.
    """
    near = sum(bool(difflib.get_close_matches(key, known)) for key in unknown[:20])
    advice = did_you_mean(unknown[0], known)
    return {"key": unknown[0], "advice": advice, "misfit": 2 * len(unknown) - near}


def _as_text_if_ambiguous(value: Any, annotation: Any) -> Any:
    """Turn `true`, or an ambiguous 2.000, into text, so that pydantic refuses it as a number."""
    if isinstance(value, bool) and annotation in _NUMBERS:
        return str(value).lower()
    if isinstance(value, DottedThousands) and annotation in (int, int | None):
        return f"{value:.3f}, which could be {value:.0f} or {value:.0f}000"
    return value


class Settings(BaseModel):
    """Validated, frozen settings. A field's docstring is its entry in the config reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        """Report a misspelt key, and not also the setting that is missing because of it."""
        if not isinstance(values, Mapping):
            return values
        fields = cls.model_fields
        known = [field.alias or name for name, field in fields.items()]
        if unknown := [str(key) for key in values if key not in known and key not in fields]:
            context = _about_unknown_keys(tuple(unknown), tuple(known))
            raise PydanticCustomError(UNKNOWN_KEY, "{key} is not a setting. {advice}", context)
        return {
            key: _as_text_if_ambiguous(value, fields[key].annotation) if key in fields else value
            for key, value in values.items()
        }


def validate[SomeSettings: Settings](
    model: type[SomeSettings],
    values: Mapping[str, Any],
    folder: Path | None = None,
    place: Callable[[Keys], str] = dotted,
) -> SomeSettings:
    """Build settings from keywords or YAML, with files taken relative to `folder`.

    `place` turns the keys of a wrong setting into the start of its error message.
    """
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        problems = problems_in(error, values)[:_PROBLEMS_SHOWN]
    lines = [": ".join(filter(None, [place(keys), text])) for keys, text in problems]
    raise InputError("\n".join(lines))


def data_folder() -> Path:
    """Where public data is kept: `HPCMDF_DATA` if that is set, or else the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "hpcmdf", "data")
    return Path(os.path.expanduser(os.environ.get("HPCMDF_DATA") or cache)).absolute()  # noqa: PTH111


def _locate(path: Path, info: ValidationInfo) -> Path:
    """Expand a path's variables and ~, and take it relative to the config's folder."""
    text = DATA_VARIABLE.sub(lambda _: str(data_folder()), str(path))
    for name in re.findall(r"\$\{(\w+)\}", text):
        if not os.environ.get(name):
            raise ValueError(
                f"the environment variable {name} is not set. "
                f"Run `export {name}=...`, or write the path in full."
            )
    folder = (info.context or {}).get("folder") or Path.cwd()
    # Unlike `Path.expanduser`, this does not raise if the home folder is unknown.
    return folder / os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111


InputFile = Annotated[Path, AfterValidator(_locate)]
"""A file or folder to read. A fingerprint covers its bytes through `Unit.files`, not its path."""


def _listed(value: Any) -> Any:
    if value is None:
        return ()
    return [value] if isinstance(value, str | int | Path | Mapping | Settings) else value


OneOrMany = BeforeValidator(_listed)
"""Accepts a single item where a list is expected."""


def in_units(unit: str) -> BeforeValidator:
    """Accept a number in `unit`, text such as "0.3 Mpc", or an astropy quantity."""

    def convert(value: Any) -> Any:
        if not isinstance(value, str) and not hasattr(value, "unit"):
            return _as_text_if_ambiguous(value, float)
        if isinstance(value, str):
            value = value.replace("\N{MINUS SIGN}", "-")
            if re.fullmatch(r"[-+\d.,eE ]*", number := value.removesuffix(unit)):
                return number.strip()  # The usual case, without the time to import astropy.
            if re.search(r"\d\s\d{3}", value):
                return value  # Pydantic refuses this. Astropy would read "2 500 pc" as 1000 pc.
        elif getattr(value.unit, "function_unit", None) == unit:
            return value.value  # A magnitude in a named system, such as ABmag.
        from astropy.units import Quantity

        try:
            quantity = Quantity(value)
            return float(quantity.value if quantity.unit == "" else quantity.to_value(unit))
        except TypeError, ValueError:
            raise ValueError(
                f"must be one number, in {unit} or with a unit that converts to it, not '{value}'"
            ) from None

    return BeforeValidator(convert)


Kpc = Annotated[float, in_units("kpc")]
SolarMasses = Annotated[float, in_units("Msun")]
KmPerSecond = Annotated[float, in_units("km/s")]
