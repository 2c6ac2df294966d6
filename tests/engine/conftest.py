import pytest
from harness import Campaign

from hpcmdf.core.kinds import KINDS


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "toy", "toy:ANALYSIS")
    campaign = Campaign(tmp_path)
    yield campaign
    campaign.end_commands()
