"""Lists and downloads the public files that the shipped configs and the tutorial read.

public_data.yaml is the list, and `hpcmdf data` is the command.
"""

import hashlib
import os
import pickle
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.core.setting_errors import Keys
from hpcmdf.core.settings import DATA_VARIABLE, Settings, data_folder
from hpcmdf.core.yamlfile import Document
from hpcmdf.errors import InputError, did_you_mean

GITHUB = "https://raw.githubusercontent.com"


class DataSet(Settings):
    """Files of one GitHub repository, at one commit."""

    name: str
    what: str
    credit: str
    licence: str = "none stated"
    repository: str
    commit: str
    files: dict[str, tuple[str, str]]
    """For each path in the data folder, the path in the repository and that file's checksum."""

    def missing(self) -> list[str]:
        return [file for file in self.files if not (data_folder() / file).exists()]

    def changed(self) -> list[str]:
        """Return the files that fail their checksum. Converted files cannot be checked."""
        unchecked = {*self.missing(), *_CONVERTERS}
        return [
            file
            for file, (_, checksum) in self.files.items()
            if file not in unchecked and not _matches((data_folder() / file).read_bytes(), checksum)
        ]

    def download(self) -> list[Path]:
        """Download the missing files, and return the paths of all. Existing files are kept."""
        for file in self.missing():
            source, checksum = self.files[file]
            host = (os.environ.get("HPCMDF_MIRROR") or GITHUB).rstrip("/")
            url, target = f"{host}/{self.repository}/{self.commit}/{source}", data_folder() / file
            content = _retrieve(url)
            if not _matches(content, checksum):
                raise InputError(f"{url} does not match its checksum, so it was not kept.")
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, [_CONVERTERS.get(file, bytes)(content)])
        return [data_folder() / file for file in self.files]


@cache
def data_sets() -> dict[str, DataSet]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    return {name: DataSet(name=name, **entry) for name, entry in listed.items()}


def data_set(name: str) -> DataSet:
    if name not in data_sets():
        raise InputError(f"There is no data set {name!r}. {did_you_mean(name, data_sets())}")
    return data_sets()[name]


def files_named_in(values: Any, keys: Keys = ()) -> Iterator[tuple[Keys, DataSet, str]]:
    """Yield each public file that settings name under `${HPCMDF_DATA}`, with its keys and set."""
    if isinstance(values, dict):
        for key, value in values.items():
            yield from files_named_in(value, (*keys, key))
    # A list of numbers is skipped, since it may hold a million.
    elif isinstance(values, list | tuple) and values and not isinstance(values[0], float):
        for index, value in enumerate(values):
            yield from files_named_in(value, (*keys, index))
    elif isinstance(values, str) and (variable := DATA_VARIABLE.match(values)):
        pattern = values[variable.end() :].lstrip("/")
        for each in data_sets().values():
            yield from ((keys, each, file) for file in each.files if fnmatchcase(file, pattern))


def require_downloaded(document: Document) -> None:
    """Refuse a config whose public files are missing, since a run never downloads by itself."""
    missing = [
        (keys, each.name, data_folder() / file)
        for keys, each, file in files_named_in(document.values)
        if not (data_folder() / file).exists()
    ]
    if missing:
        keys, _, path = missing[0]
        names = " ".join(dict.fromkeys(name for _, name, _ in missing))
        raise document.error(
            keys,
            f"{path} has not been downloaded. Run `hpcmdf data {names}`, "
            "or set HPCMDF_DATA to the folder that holds the public data.",
        )


def _retrieve(url: str) -> bytes:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    with TemporaryDirectory() as folder:
        try:
            # The checksum is left to the caller, because pooch cannot check git's blob hashes.
            return Path(pooch.retrieve(url, known_hash=None, path=folder)).read_bytes()
        except (OSError, ValueError) as error:  # The network failed, or the URL is bad.
            raise InputError(
                f"{url} could not be downloaded ({type(error).__name__}). Try again on a machine "
                "that reaches the internet, such as a cluster's login node."
            ) from None


def _matches(content: bytes, checksum: str) -> bool:
    scheme, _, expected = checksum.partition(":")
    if scheme == "git":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected


def _mao_table(content: bytes) -> bytes:
    """Convert the zoom simulations of Mao et al. (2015) to one table of subhaloes, as .npz bytes.

    Positions are in kpc from the host and masses are in solar masses, with no factors of h.
    """
    import numpy as np

    h = 0.7
    with zipfile.ZipFile(BytesIO(content)) as archive:
        # The checksum has shown this to be the published pickle, which holds only NumPy arrays.
        hosts = pickle.loads(archive.read("halo_data_all.pkl"), encoding="latin1")
    tables = []
    for number, entry in hosts.items():
        host, subhaloes = entry["Halo_main"][0], entry["Halo_subs"]
        columns = {f"{axis}_kpc": (subhaloes[axis] - host[axis]) * 1000 / h for axis in "xyz"}
        columns |= {f"{name}_kms": subhaloes[name] for name in ("vpeak", "vmax", "vacc")}
        columns |= {f"{name}_msun": subhaloes[name] / h for name in ("mpeak", "mvir")}
        columns |= {"p_disrupt": entry["Halo_ML_prob"], "host_mvir_msun": host["mvir"] / h}
        columns |= {f"host_{name}_kpc": host[name] / h for name in ("rvir", "rs")}
        table = {name: np.full(len(subhaloes), value, "f4") for name, value in columns.items()}
        tables.append({"host_id": np.full(len(subhaloes), number, "i4")} | table)
    joined: Any = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    np.savez_compressed(stored := BytesIO(), **joined)
    return stored.getvalue()


_CONVERTERS = {"subhaloes/mao2015_subhaloes.npz": _mao_table}
"""These files are not stored as downloaded, but as what their function makes of the bytes."""
