"""A resume after the config, the data, the software or the folder's place has changed."""

import json
import os
import shutil

import numpy as np
import pytest
from harness import Campaign, datasets
from toy import WALK, Walk

import hpcmdf
from hpcmdf.core.work import Step, Unit
from hpcmdf.engine.scheduling.checksums import HEAD_BYTES, Checksums
from hpcmdf.engine.scheduling.fingerprints import Fingerprints


def test_a_changed_setting_is_named_and_old_work_is_neither_mixed_nor_lost(campaign):
    campaign.write(walks={}, other={"walk": {"width": 2}}).run().expect(0)
    original = datasets(campaign.archive)
    output = campaign.write(walks={"walk": {"steps": 5}}, renamed={"walk": {"width": 2}}).run()
    output = output.expect(0)
    assert "walks: walk.steps was 3, and is 5" in output
    assert "other is gone" in output
    assert "7 computed" in output
    assert datasets(campaign.archive) == campaign.serial_datasets()

    assert "0 computed" in campaign.write(walks={}, other={"walk": {"width": 2}}).run().expect(0)
    assert datasets(campaign.archive) == original


def test_changed_data_is_noticed_even_with_the_same_size_and_date(campaign):
    data = campaign.home / "offset.txt"
    data.write_text("1")
    campaign.write(walks={"file": data.name}).run().expect(0)
    before = data.stat()
    data.write_text("2")
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "offset.txt has new contents" in campaign.run().expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()


def test_a_renamed_input_has_its_new_name_in_the_results(campaign):
    (campaign.home / "old.txt").write_text("1")
    campaign.write(walks={"file": "old.txt"}).run().expect(0)
    (campaign.home / "old.txt").rename(campaign.home / "new.txt")
    campaign.write(walks={"file": "new.txt"}).run().expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()


@pytest.mark.parametrize("change", ["repoint a link", "rewrite the start", "rewrite the end"])
def test_a_change_within_one_tick_of_a_coarse_clock_is_noticed(tmp_path, monkeypatch, change):
    def coarse(descriptor, fstat=os.fstat):
        facts = fstat(descriptor)
        times = {"st_mtime_ns": facts.st_mtime_ns, "st_ctime_ns": facts.st_ctime_ns}
        return os.stat_result(facts, {name: ns - ns % 10**9 for name, ns in times.items()})

    def hashing():
        [unit] = Checksums().units_for([Unit(WALK, "a", files=(tmp_path / "link",))])
        return unit

    monkeypatch.setattr(os, "fstat", coarse)
    zeros = bytes(HEAD_BYTES)
    (tmp_path / "v1").write_bytes(b"1" + zeros + b"1")
    (tmp_path / "v2").write_bytes(b"1" + zeros + b"2")
    (tmp_path / "link").symlink_to("v1")
    first = hashing()
    if change == "repoint a link":
        (tmp_path / "link").unlink()
        (tmp_path / "link").symlink_to("v2")
    elif change == "rewrite the start":
        (tmp_path / "v1").write_bytes(b"2" + zeros + b"1")
    else:
        first.step.compute(None, *first.arguments)
        (tmp_path / "v1").write_bytes(b"1" + zeros + b"2")
    assert hashing().arguments != first.arguments


@pytest.mark.parametrize(("path", "message"), [(".", "a folder"), ("/dev/zero", "a device")])
def test_only_a_file_is_hashed(campaign, path, message):
    assert f"is {message}" in campaign.write(walks={"file": path}).run().expect(2)


@pytest.mark.parametrize("edit", ["config", "data"])
def test_lines_that_another_attempt_wrote_change_no_result(campaign, edit):
    index, data = campaign.folder / "slices" / "all.journal", campaign.home / "offset.txt"
    data.write_text("1")
    campaign.write(walks={"file": data.name}).run().expect(0)
    _, *stale = index.read_text().strip().splitlines()
    if edit == "data":
        data.write_text("2")
    campaign.write(walks={"file": data.name, "scale": 1 + (edit == "config")}).run().expect(0)
    good = datasets(campaign.archive)
    header, *fresh = index.read_text().strip().splitlines()
    index.write_text("\n".join([header, *stale, *fresh, *stale]))
    campaign.start("gather", campaign.folder, "--strict").expect(0)
    assert datasets(campaign.archive) == good


def test_a_finished_run_is_gathered_again_only_if_something_changed(campaign):
    first = campaign.write(walks={}).run().expect(0)
    written = campaign.archive.stat().st_mtime_ns
    again = campaign.run().expect(0)
    assert "is up to date" in again
    assert again.partition("\nwalks\n")[2] == first.partition("\nwalks\n")[2] == "6 walks.\n"
    assert campaign.archive.stat().st_mtime_ns == written
    campaign.archive.write_text("damaged")
    assert "Gathered" in campaign.run().expect(0)
    assert "9 walks" in campaign.write(walks={"chains": 3}).run().expect(0)


def test_a_moved_project_resumes_and_gathers_without_its_inputs(campaign, tmp_path_factory):
    (campaign.home / "offset.txt").write_text("1")
    campaign.write(walks={"file": "offset.txt"}).run().expect(0)
    good = datasets(campaign.archive)
    moved = Campaign(tmp_path_factory.mktemp("moved"))
    for path in campaign.home.iterdir():
        shutil.move(path, moved.home)
    assert "0 computed" in moved.run().expect(0)
    for path in (moved.archive, moved.config, moved.home / "offset.txt"):
        path.unlink()
    moved.start("gather", moved.folder).expect(0)
    assert datasets(moved.archive) == good


def test_a_mistake_in_the_config_hides_no_finished_result(campaign):
    campaign.write(walks={}).run().expect(0)
    assert "absent.txt" in campaign.write(walks={"file": "absent.txt"}).run().expect(2)
    assert hpcmdf.load(campaign.folder)["walks"].answer() == "6 walks."


def test_a_paused_run_of_a_new_config_never_loads_as_the_old_one(campaign):
    campaign.write(walks={}).run().expect(0)
    campaign.write(walks={"chains": 3}, same={}).hold("2/0")
    campaign.run("--time-limit", "0.01s").expect(75)
    results = hpcmdf.load(campaign.folder)
    assert list(results) == ["same"]
    assert [(str(spec), why) for spec, why in results.unfinished] == [("walks", "not finished")]


def test_an_upgrade_is_recorded_and_finished_work_is_reused(campaign):
    campaign.write(walks={}).run().expect(0)
    history = campaign.folder / "slices" / "all.history"
    history.write_text(history.read_text().replace(json.dumps(np.__version__), '"1.0"'))
    output = campaign.run().expect(0)
    assert f"numpy was 1.0, and is {np.__version__}" in output
    assert "0 computed" in output
    assert "numpy was 1.0" in hpcmdf.load(campaign.folder).provenance["history"][1]["changes"][0]


def test_a_folder_with_someone_elses_archive_is_refused(campaign):
    campaign.folder.mkdir()
    campaign.archive.write_text("precious")
    assert "not part of a run" in campaign.write(walks={}).run().expect(2)
    assert campaign.archive.read_text() == "precious"


def test_a_fingerprint_covers_all_that_a_units_numbers_depend_on():
    def fingerprint(seed=0, step=WALK, key="a", arguments=(Walk(), np.zeros(2)), inputs=()):  # noqa: B008
        return Fingerprints(seed, Checksums()).of(Unit(step, key, arguments, inputs))

    variants = [
        fingerprint(),
        fingerprint(seed=1),
        fingerprint(step=Step(WALK.name, WALK.version + 1, WALK.compute)),
        fingerprint(key="b"),
        fingerprint(arguments=(Walk(steps=9), np.zeros(2))),
        fingerprint(arguments=(Walk(), np.ones(2))),
        fingerprint(arguments=(Walk(), np.zeros((2, 1)))),
        fingerprint(arguments=(Walk(), np.zeros(2, int))),
        fingerprint(inputs=(Unit(WALK, "c"),)),
        fingerprint(inputs=(Unit(WALK, "d"),)),
    ]
    assert len(set(variants)) == len(variants)
    assert fingerprint(arguments=(Walk(steps=3), np.zeros(2))) == variants[0]
    with pytest.raises(TypeError, match="cannot hold"):
        fingerprint(arguments=(object(),))
