"""Replicas: resuming from any checkpoint, the pool, the paper's method, and the verdict."""

import pickle

import numpy as np
import pytest

import hpcmdf
from hpcmdf.mdf.effort import Effort
from hpcmdf.mdf.inference.chain import effective_draws
from hpcmdf.mdf.inference.paper import run_paper_replica
from hpcmdf.mdf.inference.replica import run_replica
from hpcmdf.mdf.inference.verdict import judge
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.quadrature import compress, condense

FEH = np.random.default_rng(0).normal(-2.3, 0.5, 20)
SMALL = {"m_v": -4.6, "m_v_err": 0.5, "bins": (-2, -6)}


class Paused(Exception):
    pass


class PausingContext:
    """Pauses at every `period`-th checkpoint, and keeps only a pickle."""

    def __init__(self, period):
        self.inputs = [compress(condense(FEH, None, None), 7).arrays("rule")]
        self.period, self.calls, self.saved, self.pauses, self.mapped = period, 0, None, 0, 0

    def run(self, replica, effort):
        while True:
            self.rng = np.random.default_rng(1)
            try:
                return replica(self, FitSettings(**SMALL), effort)
            except Paused:
                self.pauses += 1

    def map(self, function, items):
        self.mapped += 1
        return [function(item) for item in items]

    def restore(self):
        return self.saved and pickle.loads(self.saved)

    def checkpoint(self, state):
        self.calls += 1
        if self.calls % self.period == 0:
            self.saved = pickle.dumps(state())
            raise Paused


@pytest.mark.parametrize("queue", [1, 4])
@pytest.mark.parametrize(
    ("replica", "steps", "period"), [(run_replica, 50, 1), (run_paper_replica, 2, 7)]
)
def test_a_replica_resumes_bit_for_bit(replica, steps, period, queue):
    effort = Effort(
        live_points=30, steps=steps, steps_per_draw=25, queue=queue, draws=100, effective_draws=100
    )
    straight, paused = PausingContext(10**9), PausingContext(period)
    expected, found = straight.run(replica, effort), paused.run(replica, effort)
    assert paused.pauses > 20
    assert queue == 1 or paused.mapped == straight.mapped > 10
    for name in expected:
        assert np.array_equal(expected[name], found[name]), name


def test_the_papers_method_agrees_where_the_problem_is_easy():
    ours = hpcmdf.fit_mdf(FEH, **SMALL)
    sampler = {"live_points": 150, "steps": 5, "replicas": 2}
    theirs = hpcmdf.fit_mdf(FEH, **SMALL, method="paper", sampler=sampler)
    assert theirs.log_evidence == pytest.approx(ours.log_evidence, abs=0.7)
    for n in (1, 2, 4):
        below = [np.mean(fit.n_brighter_than(-2) <= n) for fit in (ours, theirs)]
        assert below[0] == pytest.approx(below[1], abs=0.12)


def made_up_replicas(rng):
    return [
        {
            "counts": rng.poisson(3, (600, 2)),
            "main_m_v": np.full(600, -1.5),
            "log_z": rng.normal(0, 0.5),
            "log_z_err": 0.5,
            "effective_draws": 600,
            "idle_share": 0.0,
        }
        for _ in range(6)
    ]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"counts": np.full((600, 2), 5)}, "counts differ"),
        ({"log_z": 4.0}, "ln Z scatters"),
        ({"log_z": np.nan}, "ln Z scatters"),
        ({"idle_share": 0.9}, "never moved"),
    ],
)
def test_one_odd_replica_fails_the_verdict(change, fault):
    replicas = made_up_replicas(np.random.default_rng(0))
    replicas[2].update(change)
    faults = judge(replicas, np.array([0.0, -1, -2]), 0.0).faults()
    assert [fault in found for found in faults] == ([True] if fault else [])


def test_the_error_of_the_evidence_includes_the_replicas_scatter():
    replicas = made_up_replicas(np.random.default_rng(0))
    for replica, log_z in zip(replicas, [-3, 3] * 3, strict=True):
        replica["log_z"] = log_z
    verdict = judge(replicas, np.array([0.0, -1, -2]), 0.5)
    assert verdict.log_evidence_err == pytest.approx(3 / np.sqrt(5))
    assert not verdict.rule_holds


@pytest.mark.parametrize("repeats", [1, 10])
def test_repeated_draws_count_once(repeats):
    counts = np.repeat(np.random.default_rng(0).integers(0, 1000, (2000, 1)), repeats, axis=0)
    drawn = Progenitors(np.array([0.0, -1]), counts, np.full(len(counts), -0.5))
    assert effective_draws(drawn) == pytest.approx(2000, rel=0.2)
