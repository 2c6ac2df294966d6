"""What all settings share: a frozen base class, and the types of files and quantities."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
)

from hpcmdf.errors import InputError


class Settings(BaseModel):
    """Validated, frozen settings. A field's docstring is its entry in the config reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


SomeSettings = TypeVar("SomeSettings", bound=Settings)


def validate(
    model: type[SomeSettings], values: Mapping[str, Any], folder: Path | None = None
) -> SomeSettings:
    """Settings from keywords or YAML, with files taken relative to `folder`."""
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise InputError(str(error)) from None


def _locate(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder") or Path.cwd()
    return folder / Path(os.path.expandvars(path)).expanduser()


InputFile = Annotated[Path, AfterValidator(_locate)]
"""A file or folder to read. Its place is no part of a fingerprint; see `Unit.files`."""


def in_units(unit: str) -> BeforeValidator:
    """Accept a number in `unit`, text such as "0.3 Mpc", or an astropy quantity."""

    def convert(value: Any) -> Any:
        if not isinstance(value, str) and not hasattr(value, "unit"):
            return value
        from astropy.units import Quantity

        quantity = Quantity(value)
        return float(quantity.value if quantity.unit == "" else quantity.to_value(unit))

    return BeforeValidator(convert)


Kpc = Annotated[float, in_units("kpc")]
SolarMasses = Annotated[float, in_units("Msun")]
KmPerSecond = Annotated[float, in_units("km/s")]
