"""A unit's fingerprint is a hash of everything that its arrays depend on."""

import dataclasses
import hashlib
import os
from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path, PurePath
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel

from hpcmdf.core.work import Unit
from hpcmdf.engine.scheduling.checksums import Checksums
from hpcmdf.engine.storage.folder import digest_of


class Fingerprints:
    """Computes units' fingerprints, and remembers them.

    Without `checksums`, no file or array is hashed, so the fingerprints hold only in this process.
    """

    def __init__(self, seed: int, checksums: Checksums | None) -> None:
        self._seed = seed
        self._checksums = checksums
        self._of_unit: WeakKeyDictionary[Unit, str] = WeakKeyDictionary()
        # Each object is kept beside its digest, so that its id cannot be reused.
        self._of_object: dict[int, tuple[object, str]] = {}

    def of(self, unit: Unit) -> str:
        fingerprint = self._of_unit.get(unit)
        if fingerprint is None:
            fingerprint = self._of_unit[unit] = digest_of(
                [
                    self._seed,
                    unit.step.name,
                    unit.step.version,
                    unit.key,
                    self._plain(unit.arguments),
                    self._files(unit.files),
                    [self.of(source) for source in unit.inputs],
                ]
            )
        return fingerprint

    def _files(self, paths: Sequence[Path]) -> list[Any]:
        """Return each file's checksum, with its path below the folder that the files share.

        Names count because results quote them. That folder does not, so a project can be moved.
        """
        if not (paths and self._checksums):
            return [*map(str, paths)]
        common = os.path.commonpath([path.absolute().parent for path in paths])
        known = self._checksums.known
        return [[os.path.relpath(path, common), known[str(path)]] for path in paths]

    def _plain(self, value: Any) -> Any:
        """The value in a form that JSON can hold."""
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, tuple | list):
            return [self._plain(item) for item in value]
        if isinstance(value, Mapping):
            return {"items": self._plain(list(value.items()))}
        if isinstance(value, PurePath):
            # A file counts through `Unit.files`, so that moving it changes nothing.
            return {"path": None}
        if isinstance(value, Enum):
            return self._plain(value.value)
        if isinstance(value, np.generic):
            return self._plain(value.item())
        if id(value) not in self._of_object:
            self._of_object[id(value)] = value, digest_of(self._contents(value))
        return {"digest": self._of_object[id(value)][1]}

    def _contents(self, value: Any) -> Any:
        if isinstance(value, BaseModel):
            names = sorted(type(value).model_fields)
        elif dataclasses.is_dataclass(value):
            names = sorted(field.name for field in dataclasses.fields(value))
        elif self._checksums is None:
            return id(value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        else:
            raise TypeError(f"a unit's arguments cannot hold a {type(value).__name__}")
        return [type(value).__name__, {name: self._plain(getattr(value, name)) for name in names}]
