import hashlib
import json
import pickle
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import datasets

import hpcmdf
from hpcmdf.api import compute
from hpcmdf.archive import writing as archive
from hpcmdf.archive.joining import Joined
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.gather import gather

FORMAT_1 = Path(__file__).with_name("format_1")


def test_the_archive_explains_itself_to_plain_h5py(campaign):
    (campaign.home / "offset.txt").write_text("1")
    campaign.write(walks={"file": "offset.txt"}).run().expect(0)
    with h5py.File(campaign.archive) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("hpcmdf archive", 1)
        assert file["results/walks/walks/position"].shape == (6, 4)
        assert file["results/walks/total"].shape == ()
        assert json.loads(file["results/walks"].attrs["settings"])["walk"]["steps"] == 3
        provenance = {name: json.loads(data[()]) for name, data in file["provenance"].items()}
        names = []
        file.visit(names.append)
        for item in map(file.get, names):
            assert isinstance(item, h5py.Group) or (
                item.attrs["units"] and item.attrs["description"]
            )
    assert list(provenance["inputs"].values()) == [hashlib.sha256(b"1").hexdigest()]
    assert provenance["versions"]["numpy"] == np.__version__
    assert provenance["config_text"] == campaign.config.read_text()
    assert provenance["config"]["seed"] == 1


def test_names_stay_text(campaign):
    names = ["a/b", "a%2Fb", "a", ".", "..", "../../up", '<b>it\'s "x"</b>', "[red]ω $HOME"]
    campaign.write(**{name: {"label": name} for name in names}).run().expect(0)
    results = hpcmdf.load(campaign.folder)
    assert list(results) == names
    assert [json.loads(result.data["label"][0]) for result in results.values()] == names
    table = campaign.start("status", campaign.folder).expect(0)
    assert all(name in table for name in names)
    with pytest.raises(KeyError, match="Did you mean 'a/b'"):
        results["a/c"]


def test_a_result_outlives_the_replacement_of_its_archive(campaign):
    campaign.write(walks={"walk": {"width": 5000}}).run().expect(0)
    result = hpcmdf.load(campaign.folder)["walks"]
    assert isinstance(result.data["walks/position"], h5py.Dataset)
    expected = datasets(campaign.archive)["walks/walks/position"][2]
    campaign.write(seed=2, walks={}).run().expect(0)
    assert result.data["walks/position"][()].tobytes() == expected
    assert pickle.loads(pickle.dumps(result)).data["walks/position"].tobytes() == expected
    assert hpcmdf.load(campaign.folder)["walks"].seed == 2


def test_a_result_saves_and_loads_even_over_its_own_file(campaign, monkeypatch):
    monkeypatch.setattr(archive, "BLOCK_BYTES", 100_000)
    path = campaign.home / "it's <mine>.h5"
    result = compute("toy", {"walk": {"width": 5000}}, seed=4)
    result.save(path)
    hpcmdf.load(path)["toy"].save(path)
    loaded = hpcmdf.load(path)["toy"]
    assert (loaded.settings, loaded.seed, set(loaded.data)) == (
        result.settings,
        4,
        set(result.data),
    )
    for name, array in result.data.items():
        np.testing.assert_array_equal(loaded.data[name][...], array, strict=True)
    with pytest.raises(hpcmdf.InputError, match="a folder that exists"):
        result.save(campaign.home / "absent" / "toy.h5")


def test_pieces_join_to_their_widest_type(tmp_path):
    class Piece:
        def __init__(self, array):
            self.shape, self.dtype, self.read = array.shape, array.dtype, lambda: array

    parts = {
        "counts": [
            np.ones((2, 3), np.uint16),
            np.zeros((0, 3), np.uint16),
            np.full((1, 3), 1 << 20),
        ],
        "text": [np.array([b"a"]), np.array([b"longer"])],
        "scalars": [np.array(1.0), np.array(2.0)],
        "nothing": [np.zeros((0, 2))],
    }
    pieces = {name: [*map(Piece, arrays)] for name, arrays in parts.items()}
    entry = archive.ResultData(ResultSpec("x", "toy", {}, {}), pieces)
    archive.write_archive(tmp_path / "a.h5", archive.Contents(0, [entry], {"toy": {}}, {}))
    with h5py.File(tmp_path / "a.h5") as file:
        for name, arrays in parts.items():
            expected = np.concatenate([*map(np.atleast_1d, arrays)])
            np.testing.assert_array_equal(file["results/x"][name][...], expected, strict=True)


def test_a_dataset_left_in_pieces_reads_like_an_array():
    whole = np.arange(14).reshape(7, 2)
    joined = Joined("x", [whole[:3].astype(np.uint8), whole[3:3], whole[3:4], whole[4:]])
    ends = [None, *range(-8, 9)]
    for index in [(), 3, slice(None, None, 2), *(slice(a, b) for a in ends for b in ends)]:
        np.testing.assert_array_equal(joined[index], whole[index], strict=True)


def test_gather_holds_a_block_in_memory_not_the_campaign(campaign, monkeypatch):
    monkeypatch.setattr(archive, "BLOCK_BYTES", 1 << 20)
    campaign.write(walks={"units": 200, "summary": False, "walk": {"width": 10_000, "steps": 1}})
    campaign.run().expect(0)
    tracemalloc.start()
    gather(RunFolder(campaign.folder))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert campaign.archive.stat().st_size > 32e6
    assert peak < 8e6


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist"),
        ("empty", "holds no run"),
        ("other.h5", "not an archive that hpcmdf wrote"),
        ("later.h5", "Upgrade"),
    ],
)
def test_load_says_what_is_wrong_with_a_path(tmp_path, name, message):
    (tmp_path / "empty").mkdir()
    h5py.File(tmp_path / "other.h5", "w").close()
    with h5py.File(tmp_path / "later.h5", "w") as file:
        file.attrs.update(format=archive.FORMAT, format_version=2, hpcmdf_version="9")
    with pytest.raises(hpcmdf.InputError, match=message):
        hpcmdf.load(tmp_path / name)


def test_a_run_folder_of_format_1_still_loads_gathers_and_resumes(campaign):
    """Users keep such folders for years, so never regenerate this one."""
    shutil.copytree(FORMAT_1, campaign.home, dirs_exist_ok=True)
    stored = datasets(campaign.archive)
    results = hpcmdf.load(campaign.archive)
    assert results["swept"].at(scale=2).row()["total"] == 2 * results["walks"].row()["total"]
    assert campaign.status()["state"] == "done"
    campaign.archive.unlink()
    campaign.start("gather", campaign.folder).expect(0)
    assert datasets(campaign.archive) == stored
    assert "0 computed" in campaign.run().expect(0)
