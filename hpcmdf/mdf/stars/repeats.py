"""Notices stars that have several rows, which would count as several stars."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hpcmdf.io.tables.cells import BLANKS, as_text
from hpcmdf.io.tables.names import letters

_SURVEY_IDS = r"(gaia)?(e?dr\d)?sourceid|gaia(e?dr\d)?(id)?|apogeeid|targetid|objid|2mass(id)?"
_OTHER_IDS = r"(star|object|obj)?(id|name)|star|designation"
_NO_ID = [*BLANKS, "0", "-1", "-99", "-999", "-9999"]
"""Catalogues write these for a star that has no ID."""


def id_column(names: Sequence[str]) -> str | None:
    """Return the column that most likely names each star."""
    found = (n for ids in (_SURVEY_IDS, _OTHER_IDS) for n in names if re.fullmatch(ids, letters(n)))
    return next((name for name in found if names.count(name) == 1), None)


def is_survey_id(name: str) -> bool:
    """Return whether a column holds a survey's IDs. Other names may be reused for another star."""
    return bool(re.fullmatch(_SURVEY_IDS, letters(name)))


def keys_of(ids: Any) -> np.ndarray:
    """Return integers that are equal where the IDs are. A missing ID gets 0."""
    data = np.asarray(ids)
    if data.ndim > 1:
        return np.zeros(len(data), np.int64)
    if data.dtype.kind == "i" and not np.ma.is_masked(ids):
        return np.maximum(data, 0, dtype=np.int64)
    if data.dtype.kind in "iuf":
        # A float holds a long ID only roughly, so that two stars could share it.
        known = (
            (data > 0) & (data < 2**53) & (data % 1 == 0) if data.dtype.kind == "f" else data > 0
        )
        return np.where(known & ~np.ma.getmask(ids), data, 0).astype(np.int64, copy=False)
    text = as_text(ids)
    # A random weighted sum of the characters hashes every ID at once.
    codes = text.view(np.uint32).reshape(len(text), text.itemsize // 4)
    weights = np.random.default_rng(0).integers(2**63, size=codes.shape[1])
    return np.where(np.isin(text, _NO_ID + [word.upper() for word in _NO_ID]), 0, codes @ weights)


def repeated(keys: np.ndarray, errors: np.ndarray | None = None) -> np.ndarray:
    """Mark all of each star's rows but one: that with the smallest error, or else the first."""
    marked = np.zeros(len(keys), bool)
    if np.all(keys[1:] > keys[:-1]):  # Catalogues are often sorted by ID.
        return marked
    ordered = np.sort(keys)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    rows = np.flatnonzero(np.isin(keys, shared[shared != 0]))
    rows = rows[np.lexsort([rows if errors is None else errors[rows], keys[rows]])]
    marked[rows[1:]] = keys[rows[1:]] == keys[rows[:-1]]
    return marked
