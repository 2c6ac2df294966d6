import numpy as np
import pytest

from hpcmdf.errors import InputError
from hpcmdf.recovery.mock_haloes import read_histories

ROWS = """\
# (1): Auriga halo number
7 4 12 stream 8.3010 4000 0.2000 46.8 152.7 4.1 78.3 False -999 UNMATCHED
7 4 -9 phase-mixed 9.3010 40000 0.0000 0.1 1.9 nan nan False -999 UNMATCHED
7 4 13 intact 9.0000 20000 0.9000 85.0 236.1 3.3 180.0 False -999 UNMATCHED
7 3 14 stream 7.0000 1600 0.0000 20.0 90.0 9.0 nan True -999 UNMATCHED
"""


def test_a_history_is_the_debris_of_destroyed_progenitors(tmp_path):
    (tmp_path / "table.txt").write_text(ROWS)
    ((number, history),) = read_histories(tmp_path / "table.txt").items()
    assert number == 7
    assert history.m_v == pytest.approx(4.81 - 2.5 * np.log10([1e9, 0.8e8]), abs=1e-3)
    assert history.lookback == pytest.approx([np.nan, 4.1], nan_ok=True)


def test_a_mass_that_is_not_a_logarithm_is_refused(tmp_path):
    (tmp_path / "table.txt").write_text(ROWS.replace("9.3010", "2e9"))
    with pytest.raises(InputError, match="row 2"):
        read_histories(tmp_path / "table.txt")


def test_the_published_table(public_data):
    file = public_data / "auriga/riley2025-shipp2025-combined-tables.txt"
    histories = read_histories(file)
    level, bound = np.loadtxt(file, usecols=(1, 6)).T
    assert len(histories) == 28
    assert sum(len(each.m_v) for each in histories.values()) == np.sum((level == 4) & (bound < 0.5))
    assert histories[2].m_v[0] == pytest.approx(4.81 - 2.5 * (9.7039 - np.log10(2)))
