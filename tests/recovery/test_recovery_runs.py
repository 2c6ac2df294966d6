"""Small suites, from files to figures."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import datasets, wait_until
from matplotlib.figure import Figure
from testbed import cluster  # noqa: F401

import hpcmdf
from hpcmdf.api import compute
from hpcmdf.cli import main
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.errors import InputError
from hpcmdf.recovery.mock_files import write_mock_suite

ROOT = Path(__file__).parents[2]
MOCKS = {"haloes": 2, "particles": 300, "progenitors": 30, "brightest": -13}
STARVED = {
    "bins": [-7, -17],
    "sampler": {"replicas": 2, "live_points": 8, "steps": 4, "max_rounds": 1},
}


def write_config(folder, **settings):
    path = folder / "suite.yaml"
    path.write_text(yaml.safe_dump({"analyses": {"suite": {"kind": "recovery"} | settings}}))
    return str(path)


def run(folder, name="run", **settings):
    return main(["run", write_config(folder, **settings), "-o", str(folder / name), "--workers=1"])


@pytest.mark.parametrize("model", ["flexible", "deason"])
def test_snapshots_on_disk_reach_the_figures(tmp_path, model):
    write_mock_suite(tmp_path / "auriga", **MOCKS)
    observed = {"model": model, "feh_err": 0.1, "window": [-4, -1], **STARVED}
    assert run(tmp_path, auriga={"folder": "auriga"}, **observed) == 1
    suite = hpcmdf.load(tmp_path / "run")["suite"]
    assert list(suite.fits) == ["halo_1", "halo_2"]
    assert suite.relation.slope == suite.calibration["calibration"][1]
    fit = suite.fits["halo_2"]
    assert fit.settings["model"] == model
    assert fit.sample["dropped"]["[Fe/H] outside the window -4 to -1"] > 0
    assert fit.true_n_brighter_than(-7) == suite.scores.true[1, 0] > 10
    assert np.median(fit.total_luminosity) == pytest.approx(
        10 ** ((4.81 - fit.settings["m_v"]) / 2.5), rel=0.3
    )

    section = suite.section()
    for text in [suite.answer(), *(table.meta["caption"] for table in section.tables.values())]:
        assert text.startswith("[mock, not converged]")
    for chart in section.charts.values():
        figure = Figure(layout="constrained")
        chart.draw(figure)
        assert "mock" in figure.axes[0].get_title(loc="right")

    generated = compute("recovery", {"mocks": MOCKS, **observed}, seed=suite.seed)
    assert generated.row() == suite.row()


def test_more_haloes_reuse_the_fits_that_are_done(tmp_path, capsys):
    units = []
    for haloes in (1, 2):
        run(tmp_path, mocks=MOCKS | {"haloes": haloes}, relation="auriga", **STARVED)
        output = "".join(capsys.readouterr())
        units.append(re.search(r"(\d+) computed .* (\d+) reused", output).groups())
    assert units[1] == (units[0][0], units[0][0])


def test_particles_stay_out_of_what_is_saved():
    from hpcmdf.recovery.analysis import ANALYSIS, RecoverySettings

    settings = RecoverySettings(mocks={"haloes": 1, "particles": 200_000, "in_situ": 0})
    (unit,) = next(ANALYSIS.plan(settings)[0].rounds())
    arrays = unit.step.compute(None, *unit.arguments)
    assert arrays["n_stars"] >= 200_000 > sum(array.nbytes for array in arrays.values())


def test_a_halo_outside_the_bins_is_named():
    with pytest.raises(InputError, match=r"halo_1: bins run from -7 to -9"):
        compute("recovery", {"mocks": MOCKS, "bins": [-7, -9]})


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/*.yaml")), ids=lambda path: path.stem)
def test_each_job_states_its_cost_and_has_a_batch_script(path, tmp_path, capsys, request):
    if "HPCMDF_DATA" in path.read_text():
        request.getfixturevalue("public_data")
    assert re.search(r"^# Cost: .*\d", path.read_text(), re.MULTILINE)
    assert (
        main(["submit", str(path), "-o", str(tmp_path / "run"), "--site=generic", "--dry-run"]) == 0
    )
    assert "#SBATCH" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["dwarfs", "halo", "halo-gravity"])
def test_the_configs_of_the_papers_figures_read_their_stars(name, public_data):
    assert main(["check", "--quick", str(ROOT / "configs" / f"deason-{name}.yaml")]) == 0


@pytest.mark.slurm
@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/*.yaml")), ids=lambda path: path.stem)
def test_a_cluster_of_small_nodes_accepts_each_job(path, cluster, tmp_path, public_data):  # noqa: F811
    assert main(["submit", str(path), "-o", str(tmp_path), "--site=generic"]) == 0
    jobs = yaml.safe_load(RunFolder(tmp_path).submitted.read_text())
    try:
        wait_until(lambda: list(tmp_path.glob("shards/*.shard")))
    finally:
        cluster.call("scancel", *jobs)
        cluster.wait_for_end(*jobs)


@pytest.mark.slurm
def test_a_suite_over_both_nodes_with_a_requeue(cluster, tmp_path):  # noqa: F811
    write_mock_suite(tmp_path / "auriga", **MOCKS | {"haloes": 4, "particles": 1000})
    assert run(tmp_path, "serial", auriga={"folder": "auriga"}, bins=[-7, -17]) == 0
    site, folder = tmp_path / "site.yaml", tmp_path / "run"
    site.write_text(yaml.safe_dump({"nodes": 2, "cores_per_node": 2, "time": "10m"}))
    config = str(tmp_path / "suite.yaml")
    assert main(["submit", config, "-o", str(folder), "--site", str(site), "--report"]) == 0
    (job,) = yaml.safe_load(RunFolder(folder).submitted.read_text())
    try:
        wait_until(lambda: any(path.stat().st_size > 1e4 for path in folder.glob("shards/*.shard")))
        cluster.call("scancel", "--signal=USR1", job)
        cluster.wait_for_end(job)
        ending = cluster.job(job)
    finally:
        cluster.call("scancel", "--quiet", job)
    assert (ending["JobState"], ending["Restarts"], ending["NumNodes"]) == ("COMPLETED", "1", "2")
    (log,) = folder.glob("slurm/*.out")
    assert re.search(r"[1-9]\d* computed in .*, [1-9]\d* reused", log.read_text())
    assert datasets(folder / "archive.h5") == datasets(tmp_path / "serial" / "archive.h5")
    assert (folder / "figures" / "suite-haloes.pdf").exists()
