"""Joins one round's replicas into a fit, with its verdict."""

from dataclasses import asdict

import numpy as np

from hpcmdf.core.work import CONVERGED, Arrays, Context, pack_json, unpack_json
from hpcmdf.mdf.datasets import DATASETS
from hpcmdf.mdf.inference.predictive import expected_histograms, predictive_p
from hpcmdf.mdf.inference.problem import problem_for
from hpcmdf.mdf.inference.rule_choice import rule_errors
from hpcmdf.mdf.inference.shape_trial import try_other_shapes
from hpcmdf.mdf.inference.verdict import judge
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.quadrature import Nodes

_PRIOR_DRAWS = 2000


def join_replicas(context: Context, model: FitSettings, round_number: int, cure: str) -> Arrays:
    prepared, rule, *replicas = context.inputs

    def pooled(name: str) -> np.ndarray:
        return np.concatenate([np.atleast_1d(replica[name]) for replica in replicas])

    states = pooled("states")
    finer = Nodes.of(rule, "finer")
    errors = rule_errors(model, Nodes.of(rule, "rule"), finer, states)
    verdict = judge(replicas, model.bin_edges, float(errors.std()))
    figures = {**asdict(verdict), "rule_holds": verdict.rule_holds, "rounds": round_number + 1}
    log_z = pooled("log_z") - errors.mean()
    expected = expected_histograms(model, prepared, states)
    problem = problem_for(model, finer)
    from_prior = problem.progenitors(problem.draw_prior(context.rng, _PRIOR_DRAWS))
    trials = []
    if not unpack_json(prepared["sample"])["mock"]:
        own = np.median(problem.evaluate(states)[:, 0])
        trials = try_other_shapes(model, finer, own, context.rng)
    return {
        **{name: prepared[name] for name in prepared if name in DATASETS},
        **{name: pooled(name) for name in ("counts", "main_m_v", "relation")},
        "bin_edges": model.bin_edges,
        "prior_counts": from_prior.counts,
        "prior_main_m_v": from_prior.main_m_v,
        "log_evidence": np.array(log_z.mean()),
        "log_evidence_err": np.array(verdict.log_evidence_err),
        "replica_log_evidence": log_z,
        CONVERGED: np.array(not verdict.faults()),
        "verdict": pack_json({"text": verdict.text(cure), **figures}),
        "largest_offset": np.median(problem.largest_offsets(states)),
        "other_shapes": pack_json(trials),
        "histogram_model": expected.astype(np.float32),
        "predictive_p": np.array(predictive_p(prepared, expected, context.rng)),
    }
