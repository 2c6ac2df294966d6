"""What `model: deason` costs as its stars grow, on mocks from its own prior. It takes minutes.

python -m benchmarks deason_speed
"""

from functools import partial

import hpcmdf
from benchmarks.timing import Ratio, seconds


def fit(mock, m_v, n_stars):
    hpcmdf.fit_mdf({"mock": mock, "n_stars": n_stars}, m_v=m_v, model="deason")


def ratios():
    fit(0, -8, 10)  # loads the kernels
    for mock, m_v in [(41, -17.7), (42, -14), (101, -12.5), (102, -15), (103, -17)]:
        times = (seconds(partial(fit, mock, m_v, n_stars)) for n_stars in (1_000_000, 20_000))
        work = f"A million stars under `model: deason`, over 20,000: a host of M_V = {m_v}"
        yield Ratio(work, *times, at_most=5)
