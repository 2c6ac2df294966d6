"""`hpcmdf.load`: turns archive.h5, or a run's folder, back into result objects.

Datasets are read only when a result asks for them. docs/archive.md describes the file.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.archive.hdf5 import fails_checksum, open_hdf5
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.archive.writing import FORMAT, VERSION, write_archive
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.result import Result, Stored
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.gather import FinishedWork
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.loading.sweep import NotFound, Sweep

EAGER_BYTES = 200_000
"""A smaller dataset is given as an array, and a larger one is left in its file."""


def _array_or_dataset(file: h5py.File, path: str) -> Stored:
    # The low-level calls are three times as quick, which counts in a large sweep.
    dataset = h5py.h5d.open(file.id, path.encode())
    if dataset.get_storage_size() >= EAGER_BYTES:
        return h5py.Dataset(dataset, readonly=True)
    array = np.empty(dataset.shape, dataset.dtype)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
    return array


class ArchivedData(Mapping[str, Stored]):
    """One result's datasets. The file stays open, so replacing it does not change them."""

    def __init__(self, file: h5py.File, group: str, read: Callable[[str], Stored]) -> None:
        self._file = file
        self._read = read
        self._path = file.filename
        self._group = group

    @cached_property
    def _names(self) -> dict[str, None]:
        names: dict[str, None] = {}  # A set that keeps its order.

        def add(name: bytes, info: Any) -> None:
            if info.type == h5py.h5o.TYPE_DATASET:
                names[name.decode()] = None

        with _reporting_damage(self._path):
            h5py.h5o.visit(self._file.id, add, obj_name=self._group.encode(), info=True)
        return names

    def __getitem__(self, name: str) -> Stored:
        if name not in self._names:
            raise KeyError(name)
        with _reporting_damage(self._path):
            stored = self._read(f"{self._group}/{name}")
        # The array is cached, so a caller must not be able to change it.
        return stored.copy() if isinstance(stored, np.ndarray) else stored

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a dictionary of arrays, since an open file cannot be pickled."""
        return dict, ({name: data[...] for name, data in self.items()},)


class Archive(Mapping[str, Any]):
    """The results of a campaign by the names of their analyses, in the config's order.

    Each value is a `Result`, or a `Sweep` of them. An analysis with nothing finished is left out.
    """

    def __init__(self, file: h5py.File, records: dict[str, Any], state: str) -> None:
        self.state = state
        """The hash of the plan and finished work that were gathered into this archive."""
        self.config: dict[str, Any] = records.pop("config")
        """The seed, and under "results" each planned result's name, kind and settings."""
        self.provenance: dict[str, Any] = records
        """The "config_text", package "versions", checksums of the "inputs", and "history"."""
        self.unfinished: list[tuple[ResultSpec, str]] = []
        """Each planned result that is absent, and why."""
        cases: dict[str, list[tuple[Mapping[str, Any], Result]]] = {}
        read = lru_cache(32)(partial(_array_or_dataset, file))  # Results reread their arrays.
        for entry in self.config["results"]:
            spec = ResultSpec.of(entry)
            if "unfinished" in entry:
                self.unfinished.append((spec, entry["unfinished"]))
                continue
            try:
                make_result = analysis_of(spec.kind).result
            except InputError as error:  # The results of the other kinds can still be used.
                self.unfinished.append((spec, str(error)))
                continue
            data = ArchivedData(file, entry["group"], read)
            result = make_result(spec.settings, data, self.config["seed"])
            cases.setdefault(spec.name, []).append((spec.at, result))
        self._analyses: dict[str, Result | Sweep] = {}
        for name, found in cases.items():
            swept, first = found[0]
            self._analyses[name] = Sweep(found, self._unfinished_of(name)) if swept else first

    def _unfinished_of(self, name: str) -> list[tuple[ResultSpec, str]]:
        return [(spec, why) for spec, why in self.unfinished if spec.name == name]

    def __getitem__(self, name: str) -> Any:
        if name in self._analyses:
            return self._analyses[name]
        if missing := self._unfinished_of(name):
            raise NotFound(f"{name!r} has no result: {missing[0][1]}")
        names = {entry["name"] for entry in self.config["results"]}
        raise NotFound(f"There is no analysis {name!r}. {did_you_mean(str(name), sorted(names))}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._analyses)

    def __len__(self) -> int:
        return len(self._analyses)

    def __repr__(self) -> str:
        more = f"; {len(self.unfinished)} unfinished" if self.unfinished else ""
        return f"Results by name: {', '.join(f'[{name!r}]' for name in self) or 'none yet'}{more}"


def load(path: str | Path) -> Archive:
    """Open an archive, or whatever is finished in a run's folder."""
    path = Path(path).expanduser()
    if not path.is_dir():
        return _open(path)
    folder = RunFolder(path)
    if folder.archive.exists() and not folder.read_run_file():
        return _open(folder.archive)
    finished = FinishedWork(folder)
    if folder.archive.exists():
        archive = _open(folder.archive)
        if archive.state == finished.index.state or not finished.index.started:
            return archive
    # The run has moved on since its last gather. The folder may be in use, or not ours to write.
    with tempfile.TemporaryDirectory(prefix="hpcmdf-", ignore_cleanup_errors=True) as scratch:
        write_archive(Path(scratch) / "archive.h5", finished.contents())
        return _open(Path(scratch) / "archive.h5")


def _open(path: Path) -> Archive:
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a run's folder, or an archive.")
    with _reporting_damage(path):
        if fails_checksum(path):
            raise OSError("it is damaged, and fails its checksum")
        file = open_hdf5(path)
        if file.attrs.get("format") != FORMAT:
            raise InputError(f"{path} is an HDF5 file, but not an archive that hpcmdf wrote.")
        if file.attrs["format_version"] > VERSION:
            version = file.attrs["hpcmdf_version"]
            raise InputError(f"{path} was written by hpcmdf {version}. Upgrade to open it.")
        records = {name: json.loads(data[()]) for name, data in file["provenance"].items()}
        state = file.attrs["state"]
    return Archive(file, records, state)


@contextmanager
def _reporting_damage(path: str | Path) -> Iterator[None]:
    """Turn h5py's many kinds of error on a damaged file into an `InputError` that names it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is not a readable archive: {error}. "
            "If its run's folder is still there, `hpcmdf gather` writes it again."
        ) from None
