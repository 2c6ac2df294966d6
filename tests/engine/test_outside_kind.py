"""Another package adds a kind of analysis through an entry point."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hpcmdf

PACKAGE = Path(__file__).with_name("outside_package")


@pytest.mark.slow
def test_an_installed_kind_runs_resumes_loads_and_reports(campaign):
    source, site = shutil.copytree(PACKAGE, campaign.home / "source"), campaign.home / "site"
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    campaign.environment["PYTHONPATH"] = str(site)

    assert "kind: dice" in campaign.start("init", "dice").expect(0)
    campaign.write(game={"kind": "dice"}, walks={})
    assert "2 batches" in campaign.start("check", campaign.config).expect(0)
    assert "200 throws" in campaign.run(ranks=3).expect(0)
    campaign.write(game={"kind": "dice", "batches": 3}, walks={})
    assert "Units: 1 computed" in campaign.run().expect(0)
    load = [sys.executable, "-c", "import hpcmdf; print(hpcmdf.load('run')['game'])"]
    printed = subprocess.check_output(load, cwd=campaign.home, env={"PYTHONPATH": str(site)})
    assert printed.startswith(b"300 throws")
    missing_backend = {"MPLBACKEND": "module://not_installed"}
    campaign.start("report", campaign.folder, env=missing_backend).expect(0)
    assert "How often each face fell." in (campaign.folder / "report.html").read_text()

    # This process does not have the package.
    results = hpcmdf.load(campaign.folder)
    assert results["walks"].answer() == "6 walks."
    with pytest.raises(KeyError, match="No installed package has the kind of analysis 'dice'"):
        results["game"]
    campaign.start("report", campaign.folder, env={"PYTHONPATH": ""}).expect(0)
    assert "No installed package" in (campaign.folder / "report.html").read_text()
