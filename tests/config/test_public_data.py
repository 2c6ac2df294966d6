"""`hpcmdf data`, against a server on the loopback address. No test reaches the real hosts."""

import hashlib
import pickle
import subprocess
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

import hpcmdf
from hpcmdf.cli import main
from hpcmdf.config import public_data as module
from hpcmdf.config.config_file import read_config
from hpcmdf.config.public_data import DataSet, data_sets, files_named_in
from hpcmdf.core.settings import DATA_VARIABLE, data_folder

ROOT = Path(__file__).parents[2]
STARS = b"feh\n-1.2\n-1.5\n-1.9\n"
CONFIG = """analyses:
  a:
    kind: mdf
    m_v: -9
    stars: {file: "${HPCMDF_DATA}/s/a.csv", feh: feh}
"""


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's folder, which holds the data set `toy`: one file for each kind of checksum."""
    folder = tmp_path / "server/owner/repo/abc"
    folder.mkdir(parents=True)
    for name in "a.txt", "b.txt":
        (folder / name).write_bytes(STARS)
    git_id = subprocess.check_output(["git", "hash-object", folder / "b.txt"], text=True).strip()
    files = {
        "s/a.csv": ("a.txt", f"sha256:{hashlib.sha256(STARS).hexdigest()}"),
        "s/b.csv": ("b.txt", f"git:{git_id}"),
    }
    toy = DataSet(
        name="toy", what="", credit="", repository="owner/repo", commit="abc", files=files
    )
    monkeypatch.setitem(data_sets(), "toy", toy)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "server")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HPCMDF_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HPCMDF_DATA", raising=False)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr("hpcmdf.cli.prepare_libraries", lambda: None)
        yield folder
        server.shutdown()


def test_check_names_the_command_and_passes_after_it(served, tmp_path, capsys):
    (config := tmp_path / "c.yaml").write_text(CONFIG)
    assert main(["check", str(config)]) == 2
    assert "line 5, analyses.a.stars.file" in (said := capsys.readouterr().err)
    assert "Run `hpcmdf data toy`" in said
    assert not data_folder().exists()
    assert main(["data", str(config)]) == 0
    assert (tmp_path / "cache/hpcmdf/data/s/b.csv").read_bytes() == STARS
    assert main(["check", "--quick", str(config)]) == 0
    assert "3 stars kept" in capsys.readouterr().out


def test_a_pattern_needs_every_file_that_it_matches(served):
    hpcmdf.download("toy").with_name("b.csv").unlink()
    with pytest.raises(hpcmdf.InputError, match=r"b\.csv has not been downloaded"):
        hpcmdf.count_satellites({"file": "${HPCMDF_DATA}/s/*.csv", "layout": "elvis"})


@pytest.mark.parametrize("name", ["a", "b"])
def test_a_wrong_or_absent_file_is_not_kept(served, name):
    (served / f"{name}.txt").write_bytes(STARS[:-1])
    with pytest.raises(hpcmdf.InputError, match="does not match its checksum"):
        hpcmdf.download("toy")
    (served / f"{name}.txt").unlink()
    with pytest.raises(hpcmdf.InputError, match="could not be downloaded"):
        hpcmdf.download("toy")
    assert not list(data_folder().glob(f"s/{name}*"))


def test_a_users_own_file_is_left_and_named(served, capsys):
    (path := hpcmdf.download("toy")).write_text("mine")
    assert main(["data", "toy"]) == 0
    assert path.read_text() == "mine"
    assert "s/a.csv differs from the pinned file" in capsys.readouterr().out


def test_the_list_credits_every_data_set_and_downloads_nothing(served, capsys):
    assert main(["data"]) == 0
    assert capsys.readouterr().out.count("licence:") == len(data_sets())
    assert not data_folder().exists()
    assert main(["data", "kirby"]) == 2
    assert "Did you mean 'kirby2010'?" in capsys.readouterr().err


@pytest.mark.parametrize("path", [*ROOT.glob("configs/*.yaml"), *ROOT.glob("jobs/*.yaml")], ids=str)
def test_every_public_file_of_a_shipped_config_can_be_downloaded(path):
    values = read_config(path).values
    known = {keys for keys, _, _ in files_named_in(values)}
    assert len(known) == len(DATA_VARIABLE.findall(str(values)))


def test_the_checksums_are_those_of_the_public_data(public_data):
    assert [file for each in data_sets().values() for file in each.changed()] == []


def test_the_zoom_hosts_are_centred_and_freed_of_h():
    names = ["x", "y", "z", "mvir", "rvir", "rs", "vpeak", "vmax", "vacc", "mpeak"]
    host = np.rec.fromrecords([(50, 60, 70, 7e11, 140, 14, 0, 0, 0, 0)], names=names)
    subhalo = np.rec.fromrecords([(50.07, 60, 69.93, 7e8, 0, 0, 30, 20, 25, 14e8)], names=names)
    entry = {"Halo_main": host, "Halo_subs": subhalo, "Halo_ML_prob": np.array([0.5])}
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr("halo_data_all.pkl", pickle.dumps({23: entry}))
    table = np.load(BytesIO(module._mao_table(packed.getvalue())))
    expected = {"host_id": 23, "x_kpc": 100, "z_kpc": -100, "vpeak_kms": 30, "host_rs_kpc": 20}
    assert {name: table[name].item() for name in expected} == pytest.approx(expected)
