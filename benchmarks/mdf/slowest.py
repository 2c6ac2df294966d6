"""The slowest of 200 default fits against their median: 12 real samples, and mocks of all sizes.

HPCMDF_DATA=... python -m benchmarks.mdf.slowest
"""

import time
from itertools import chain, count, islice

import numpy as np

import hpcmdf
from benchmarks.mdf.coverage import halo, lone
from benchmarks.mdf.real_stars import cases


def mocks():
    for number in count():
        make, n_stars = (lone, halo)[number % 2], 30 * 3 ** (number % 7)
        mock, stars = make(np.random.default_rng([19, number]), number, n_stars=n_stars)
        yield f"{make.__name__} {number}", stars | {"m_v": mock.host_m_v, "seed": number}


if __name__ == "__main__":
    hpcmdf.fit_mdf([-2.0], m_v=-8)  # Compiles, or loads what is compiled.
    seconds, converged = {}, 0
    for name, settings in islice(chain(cases(), mocks()), 200):
        began = time.process_time()
        converged += hpcmdf.fit_mdf(**settings).converged
        seconds[name] = time.process_time() - began
    median = np.median(list(seconds.values()))
    print(f"{converged} of {len(seconds)} converged. The median took {median:.2f} s of CPU time.")
    for name in sorted(seconds, key=seconds.get)[:-6:-1]:
        print(f"{name}: {seconds[name] / median:.1f} times the median")
