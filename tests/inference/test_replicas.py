"""Replicas: resuming from any checkpoint, the pool, the paper's method, and the verdict."""

import pickle

import dynesty
import numpy as np
import pytest
from scipy.special import logsumexp

import hpcmdf
from hpcmdf.core.work import unpack_json
from hpcmdf.inference.chain import effective_draws
from hpcmdf.inference.nested import _quick_volumes, nested_run
from hpcmdf.inference.target import Effort
from hpcmdf.inference.verdict import judge, verdict_arrays
from hpcmdf.mdf.deason.rounds import REPLICA_STEPS
from hpcmdf.mdf.deason.target import DeasonTarget
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes, compress, condense

FEH = np.random.default_rng(0).normal(-2.3, 0.5, 20)
SMALL = {"model": "deason", "m_v": -4.6, "m_v_err": 0.5, "bins": (-2, -6)}


def test_the_quick_volume_is_scipys_and_is_taken_out_afterwards():
    ends = {"a": [-3.0, -3.1], "b": [0.5, -0.5]}
    with _quick_volumes():
        assert dynesty.utils.logsumexp(**ends) == pytest.approx(logsumexp(**ends), rel=1e-14)
        assert dynesty.utils.logsumexp([1.0, 2.0]) == logsumexp([1.0, 2.0])
    assert dynesty.utils.logsumexp is logsumexp


class Paused(Exception):
    pass


class PausingContext:
    """Pauses at every `period`-th checkpoint, and keeps only a pickle."""

    def __init__(self, period):
        self.inputs = [compress(condense(FEH, None, None), 7).arrays("rule")]
        self.period, self.calls, self.saved, self.pauses, self.mapped = period, 0, None, 0, 0

    def run(self, method, effort):
        for step in filter(None, REPLICA_STEPS[method]):
            self.saved = None
            self.inputs.append(self.finish(step, effort))
        return self.inputs[-1]

    def finish(self, step, effort):
        while True:
            self.rng = np.random.default_rng(1)
            try:
                return step.compute(self, FitSettings(**SMALL), effort)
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
@pytest.mark.parametrize(("method", "steps", "period"), [("default", 50, 1), ("paper", 2, 7)])
def test_a_replica_resumes_bit_for_bit(method, steps, period, queue):
    effort = Effort(
        live_points=30, steps=steps, steps_per_draw=25, queue=queue, draws=100, effective_draws=100
    )
    straight, paused = PausingContext(10**9), PausingContext(period)
    expected, found = straight.run(method, effort), paused.run(method, effort)
    assert paused.pauses > 20
    assert queue == 1 or paused.mapped == straight.mapped > 10
    for name in expected:
        assert np.array_equal(expected[name], found[name]), name


@pytest.mark.slow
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
            "monitored": rng.poisson(3, (600, 2)),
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
        ({"monitored": np.full((600, 2), 5)}, "counts differ"),
        ({"log_z": 4.0}, "ln Z scatters"),
        ({"log_z": np.nan}, "ln Z scatters"),
        ({"idle_share": 0.9}, "never moved"),
    ],
)
def test_one_odd_replica_fails_the_verdict(change, fault):
    replicas = made_up_replicas(np.random.default_rng(0))
    replicas[2].update(change)
    faults = judge(replicas).faults()
    assert [fault in found for found in faults] == ([True] if fault else [])


def test_the_error_of_the_evidence_includes_the_replicas_scatter():
    replicas = made_up_replicas(np.random.default_rng(0))
    for replica, log_z in zip(replicas, [-3, 3] * 3, strict=True):
        replica["log_z"] = log_z
    stored = verdict_arrays(replicas, 0, other_faults=["the nodes are too few"])
    assert stored["log_evidence_err"] == pytest.approx(3 / np.sqrt(5))
    assert "the nodes are too few" in unpack_json(stored["verdict"])["text"]
    assert not stored["converged"]


@pytest.mark.parametrize("repeats", [1, 10])
def test_repeated_draws_count_once(repeats):
    counts = np.repeat(np.random.default_rng(0).integers(0, 1000, (2000, 1)), repeats, axis=0)
    assert effective_draws(counts) == pytest.approx(2000, rel=0.2)


def test_a_likelihood_that_is_not_a_number_is_an_error():
    target = DeasonTarget(
        FitSettings(model="deason", m_v=-9), Nodes(np.array([-2.0, -1]), np.zeros(2), np.ones(2))
    )
    target._table[..., 0] = np.nan
    context = PausingContext(1)
    context.rng = np.random.default_rng(0)
    with pytest.raises(FloatingPointError, match="not a number"):
        nested_run(context, target, Effort(16, 10, 10, 1, 100, 100))
