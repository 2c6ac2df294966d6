"""Sorts names as people would, and flattens nested settings to dotted keys."""

import re
from collections.abc import Mapping
from typing import Any


def natural_order(name: object) -> list[str | int]:
    """A sort key that puts halo_2 before halo_10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(name))]


def by_dotted_key(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested settings, so that {"stars": {"mock": 1}} becomes {"stars.mock": 1}."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= by_dotted_key(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
