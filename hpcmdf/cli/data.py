"""`hpcmdf data`: list the public data sets, or download some."""

from argparse import Namespace
from pathlib import Path

from hpcmdf.config.config_file import read_config
from hpcmdf.config.public_data import DataSet, data_set, data_sets, files_named_in
from hpcmdf.core.settings import data_folder


def data(options: Namespace) -> int:
    print(f"Public data is kept in {data_folder()}. Set HPCMDF_DATA to choose the folder.")
    if not options.names and not options.all:
        for each in data_sets().values():
            _describe(each)
        print("\nDownload with `hpcmdf data NAME`, `hpcmdf data CONFIG` or `hpcmdf data --all`.")
        return 0
    named = [each for name in options.names for each in _meant_by(name)]
    wanted = data_sets() if options.all else {each.name: each for each in named}
    if not wanted:
        print("The config names none of the public data sets.")
    for each in wanted.values():
        if each.missing():
            print(f"\nDownloading {each.name}...", end="", flush=True)
        each.download()
        _describe(each)
    return 0


def _meant_by(name: str) -> list[DataSet]:
    """The data set of this name, or those that the config of this name reads."""
    if Path(name).suffix or (Path(name).is_file() and name not in data_sets()):
        return [each for _, each, _ in files_named_in(read_config(name).values)]
    return [data_set(name)]


def _describe(each: DataSet) -> None:
    first, *others = each.files
    state = "not downloaded" if each.missing() else "downloaded"
    print(f"\n{each.name} ({state}): {each.what}")
    print(f"  {first}" + (f" and {len(others)} more" if others else ""))
    print(f"  Cite {each.credit}. From github.com/{each.repository}; licence: {each.licence}.")
    for file in each.changed():
        print(
            f"  {file} differs from the pinned file, and is left as it is. Delete it to get that."
        )
