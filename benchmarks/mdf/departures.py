"""What the MDF fit's departures from the published recipe gain, and a check of ln Z.

    HPCMDF_DATA=... python benchmarks/mdf/departures.py

It takes about a minute.
"""

import os
import sys
from pathlib import Path

import numpy as np

import hpcmdf
from hpcmdf.core.work import unpack_json
from hpcmdf.mdf.deason.target import DeasonPrior, DeasonTarget
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import compress, condense

sys.path.append(str(Path(__file__).parents[2] / "tests" / "mdf"))
import mdf_by_hand
from mdf_references import CASES

RNG = np.random.default_rng(0)


def stars_of(name):
    return CASES[name].stars(Path(os.environ["HPCMDF_DATA"]))[0]


def posterior_states(name):
    nodes = compress(condense(stars_of(name), None, None), 31)
    target = DeasonTarget(FitSettings(**CASES[name].settings), nodes)
    return target, np.concatenate([target.anneal(RNG, 100)[0][50::10] for _ in range(4)])


def seeds_that_fit():
    print("Effective number of 2,000 seeds, given a posterior draw's counts and main progenitor:")
    for name in ("fornax", "mock-halo-21813", "mock-halo-1000000"):
        target, states = posterior_states(name)
        effective = []
        for state in states:
            seeded = np.repeat(state[None], 2000, axis=0)
            seeded[:, :-2, 1:] = RNG.standard_normal(seeded[:, :-2, 1:].shape)
            log_likes = target.evaluate(seeded)[:, 0]
            weights = np.exp(log_likes - log_likes.max())
            effective.append(weights.sum() ** 2 / np.sum(weights**2))
        print(f"  {name}: median {np.median(effective):.1f}")


def normalisation_on_a_grid():
    target, states = posterior_states("segue-k-giants")
    grid, fine = (np.linspace(*target.model.window, points) for points in (100, 100_000))
    errors = []
    for state in states:
        light, mean, variance = mdf_by_hand.components(target.model, state)
        height = light / np.sqrt(variance)
        coarse, exact = (
            np.sum(np.exp(-0.5 * (x[:, None] - mean) ** 2 / variance) @ height) * (x[1] - x[0])
            for x in (grid, fine)
        )
        errors.append(target.n_stars * np.log(exact / coarse))
    print(
        f"A 100-point normalisation on the K giants: ln L is off by {np.mean(errors):.0f}, "
        f"which varies by {np.std(errors):.1f} over the posterior."
    )


def short_walks():
    print("Fornax, 24 single runs:")
    for steps in (4, 16, 64, 800):
        sampler = {"steps": steps, "replicas": 24, "max_rounds": 1}
        fit = hpcmdf.fit_mdf(stars_of("fornax"), m_v=-13.4, model="deason", sampler=sampler)
        verdict = unpack_json(fit.data["verdict"])
        print(
            f"  {steps} steps: ln Z {fit.log_evidence:.1f}, scatter {verdict['log_z_scatter']:.2f},"
            f" each claims {verdict['log_z_claimed']:.2f}, converged {fit.converged}"
        )


def evidence_by_brute_force():
    feh, settings = stars_of("draco-with-errors")[:15], {"m_v": -8.8}
    model = FitSettings(model="deason", **settings)
    drawn = DeasonPrior(model).draw_prior(RNG, 100_000)[:, :, 0]
    expected, error = mdf_by_hand.log_evidence(model, feh, drawn[:, :-2], drawn[:, -2], RNG)
    fits = [hpcmdf.fit_mdf(feh, model="deason", seed=seed, **settings) for seed in range(10)]
    log_z, quoted = np.transpose([(fit.log_evidence, fit.log_evidence_err) for fit in fits])
    print(
        f"15 stars: Monte Carlo over the prior gives ln Z = {expected:.2f} ± {error:.2f}. Ten fits "
        f"average {log_z.mean():.2f}, scatter by {log_z.std(ddof=1):.2f} and quote "
        f"{quoted.mean():.2f}; {np.sum(abs(log_z - expected) < quoted)} are within their error."
    )


if __name__ == "__main__":
    seeds_that_fit()
    normalisation_on_a_grid()
    short_walks()
    evidence_by_brute_force()
