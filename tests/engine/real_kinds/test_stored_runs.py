"""Folders that each version stored, with a result of every kind that it had, still open whole.

Users keep such folders for years, so never make a released version's folder again. At each release,
add a folder named for its version, made by `hpcmdf run config.yaml -o run`.
"""

import shutil
from pathlib import Path

import pytest
from harness import datasets

import hpcmdf
from hpcmdf.core.kinds import KINDS
from hpcmdf.report import write_report

STORED = Path(__file__).with_name("stored")
VERSIONS = sorted(path.name for path in STORED.iterdir())


def results_in(path):
    for outcome in hpcmdf.load(path).values():
        yield from outcome if hasattr(outcome, "cases") else [outcome]


def test_every_kind_is_stored():
    kinds = {result.kind for version in VERSIONS for result in results_in(STORED / version / "run")}
    assert kinds == set(KINDS)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_run_loads_and_gathers_the_same_archive(campaign, version):
    shutil.copytree(STORED / version / "run", campaign.folder)
    stored, answers = datasets(campaign.archive), [*map(repr, results_in(campaign.archive))]
    campaign.archive.unlink()
    assert [*map(repr, results_in(campaign.folder))] == answers
    assert campaign.status()["state"] in ("done", "not converged")
    campaign.start("gather", campaign.folder, "--strict").expect(0)
    assert datasets(campaign.archive) == stored
    assert all(len(result.table()) and result.row() for result in results_in(campaign.archive))


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_run_is_reported(tmp_path, version):
    run = STORED / version / "run"
    page = write_report(run, folder=tmp_path).read_text()
    assert all(name in page for name in hpcmdf.load(run))


def test_the_first_release_keeps_its_numbers():
    results = hpcmdf.load(STORED / "0.1.0" / "run")
    means = [fit.n_brighter_than(-5).mean() for fit in results["dwarf"]]
    assert means == pytest.approx([13.1979, 20.4713], abs=1e-4)
    assert results["census"].n_brighter_than(0).mean() == pytest.approx(128.06, abs=0.005)
    assert results["census"].n_new().mean() == pytest.approx(42.7333, abs=1e-4)
    with pytest.raises(hpcmdf.InputError, match="Did you mean 'lsst'"):
        results["census"].n_new("lsts")
    assert results["suite"].row()["inside_68"] == pytest.approx(0.84615, abs=1e-5)
    assert results["skies"].table()["newton_bias"][0] == pytest.approx(0.150, abs=5e-4)
