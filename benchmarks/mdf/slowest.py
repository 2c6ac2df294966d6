"""The slowest of 200 default fits against their median: 12 real samples, and mocks of all sizes.

HPCMDF_DATA=... python -m benchmarks slowest
"""

import os
from functools import partial
from itertools import chain, count, islice

import numpy as np

import hpcmdf
from benchmarks.mdf.intervals import halo, lone
from benchmarks.timing import Ratio, seconds


def mocks():
    for number in count():
        make, n_stars = (lone, halo)[number % 2], 30 * 3 ** (number % 7)
        mock, stars = make(np.random.default_rng([19, number]), number, n_stars=n_stars)
        yield f"{make.__name__} {number}", stars | {"m_v": mock.host_m_v, "seed": number}


def ratios():
    if "HPCMDF_DATA" not in os.environ:
        return
    from benchmarks.mdf.real_stars import cases

    hpcmdf.fit_mdf([-2.0], m_v=-8)  # Compiles, or loads what is compiled.
    times = {
        name: seconds(partial(hpcmdf.fit_mdf, **settings))
        for name, settings in islice(chain(cases(), mocks()), 200)
    }
    print("The slowest:", sorted(times, key=times.get)[:-6:-1])
    work = "The slowest of 200 fits, 12 of them of real stars, over the median"
    yield Ratio(work, max(times.values()), np.median(list(times.values())), at_most=5)
