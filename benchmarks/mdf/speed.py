"""What a default fit costs: against the authors' likelihood, and as its stars and groups grow.

python -m benchmarks mdf/speed
"""

import os
from functools import partial
from pathlib import Path

import numpy as np

import hpcmdf
from benchmarks.mdf.intervals import halo, lone, random_groups
from benchmarks.mdf.references import CASES, seconds_per_call
from benchmarks.timing import Ratio, seconds


def time_of(made, **settings):
    mock, stars = made
    return seconds(partial(hpcmdf.fit_mdf, **stars, m_v=mock.host_m_v, **settings))


def ratios():
    def made(make, number, **options):
        return make(np.random.default_rng([7, number]), number, **options)

    time_of(made(lone, 0, n_stars=10))  # Compiles, or loads what is compiled.
    if (checkout := os.environ.get("HPCMDF_DEASON_CODE")) and "HPCMDF_DATA" in os.environ:
        feh, _ = CASES["fornax"].stars(Path(os.environ["HPCMDF_DATA"]))
        whole = seconds(partial(hpcmdf.fit_mdf, feh, m_v=-13.4), 2)
        settings = CASES["fornax"].settings
        call = seconds_per_call(checkout, feh, settings, hpcmdf.fit_mdf(feh, **settings))
        yield Ratio("A fit of Fornax, over a call of the authors' likelihood", whole, call, 2000)

    plain = sum(time_of(made(halo, number)) for number in range(3))
    million = sum(time_of(made(halo, number, n_stars=1_000_000)) for number in range(3))
    yield Ratio("Three haloes of a million stars, over 20,000", million, plain, at_most=2)
    for n_groups in (2, 8):
        grouped = sum(
            time_of(each, groups=random_groups(np.random.default_rng(0), each[0], n_groups))
            for each in (made(halo, number) for number in range(3))
        )
        yield Ratio(f"The same in {n_groups} groups, over none", grouped, plain, at_most=n_groups)
