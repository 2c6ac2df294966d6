"""Whether a fit's independent replicas agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields

import numpy as np

from hpcmdf.core.result import Result
from hpcmdf.core.work import CONVERGED, Arrays, Dataset, pack_json, unpack_json
from hpcmdf.inference.target import MONITORED

# A fit has converged if its `Verdict` is within these limits.
MOST_PROBABILITY_ERR = 0.03
MOST_SCATTER_RATIO, SCATTER_MARGIN = 2.0, 0.05
"""The replicas' ln Z may scatter by this many times the error that each claims, plus the margin."""
MOST_IDLE_SHARE = 0.05
FEWEST_EFFECTIVE_DRAWS = 750

DYNESTY = "Speagle (2020) and Koposov et al. (2022), for dynesty"
"""Every `SampledResult` cites this."""
USUAL_CURE = "Raise sampler.max_rounds, and remove sampler.steps if it is set."

VERDICT_DATASETS = {
    "log_evidence": Dataset("1", "ln Z"),
    "log_evidence_err": Dataset("1", "error of ln Z, with the scatter between replicas"),
    "replica_log_evidence": Dataset("1", "(replica): ln Z of each nested run that was used"),
    "replica_draws": Dataset("1", "(replica): how many of the draws, in order, each one gave"),
    CONVERGED: Dataset("1", "whether independent replicas agree"),
    "verdict": Dataset("text", "JSON: 'text', a sentence on the agreement, and its figures"),
}
"""The arrays that `verdict_arrays` returns."""


@dataclass(frozen=True)
class Verdict:
    """The figures by which the agreement of a round's replicas is judged."""

    replicas: int
    probability_err: float
    """The largest standard error, between replicas, of any monitored quantity's CDF."""
    log_z_scatter: float
    """The standard deviation of ln Z between replicas."""
    log_z_claimed: float
    """The error of ln Z that one replica claims."""
    effective_draws: float
    idle_share: float
    """The share of the nested runs' walks that never moved, or found no other ln L (a plateau)."""

    @classmethod
    def stored_in(cls, fit: Arrays) -> Verdict:
        figures = unpack_json(fit["verdict"])
        return cls(**{field.name: figures[field.name] for field in fields(cls)})

    # The checks are written so that a NaN fails them.

    def chain_faults(self) -> Iterator[str]:
        if not self.probability_err <= MOST_PROBABILITY_ERR:
            yield (
                f"the replicas' counts differ (an error of {self.probability_err:.3f} on a "
                f"probability, where {MOST_PROBABILITY_ERR} is allowed)"
            )
        if not self.effective_draws >= FEWEST_EFFECTIVE_DRAWS:
            yield f"the draws are worth only {self.effective_draws:.0f} independent ones"

    def nested_faults(self) -> Iterator[str]:
        if not self.log_z_scatter <= MOST_SCATTER_RATIO * self.log_z_claimed + SCATTER_MARGIN:
            yield (
                f"ln Z scatters by {self.log_z_scatter:.2f} between replicas that each claim "
                f"{self.log_z_claimed:.2f}"
            )
        if not self.idle_share <= MOST_IDLE_SHARE:
            yield f"{self.idle_share:.0%} of the walks never moved, or met a plateau"

    def faults(self) -> list[str]:
        return [*self.chain_faults(), *self.nested_faults()]


def judge(replicas: Sequence[Arrays]) -> Verdict:
    return Verdict(
        replicas=len(replicas),
        probability_err=_probability_error([replica[MONITORED] for replica in replicas]),
        log_z_scatter=float(np.std(pooled(replicas, "log_z"), ddof=1)),
        log_z_claimed=float(np.sqrt(np.mean(pooled(replicas, "log_z_err") ** 2))),
        effective_draws=float(pooled(replicas, "effective_draws").sum()),
        idle_share=float(pooled(replicas, "idle_share").mean()),
    )


def verdict_arrays(
    replicas: Sequence[Arrays],
    round_number: int,
    cure: str = USUAL_CURE,
    other_faults: Sequence[str] = (),
    other_figures: Mapping[str, float] | None = None,
    log_z_bias: float = 0.0,
) -> dict[str, np.ndarray]:
    """Return the evidence and the verdict of a round, as a result stores them.

    A model may add the faults and figures of its own checks. `cure` is the advice that follows any
    fault, and `log_z_bias`, which is the mean error of a compressed likelihood, is subtracted from
    each replica's ln Z.
    """
    verdict = judge(replicas)
    if faults := [*verdict.faults(), *other_faults]:
        text = f"After {verdict.replicas} independent replicas, {'; '.join(faults)}. {cure}"
    else:
        text = (
            f"{verdict.replicas} independent replicas agree: on N(<M_V) to "
            f"{verdict.probability_err:.3f} in probability, and on ln Z to "
            f"{verdict.log_z_scatter:.2f} where each claims {verdict.log_z_claimed:.2f}."
        )
    figures = {**asdict(verdict), **(other_figures or {}), "rounds": round_number + 1}
    log_z = pooled(replicas, "log_z") - log_z_bias
    error = max(verdict.log_z_scatter, verdict.log_z_claimed) / np.sqrt(verdict.replicas)
    return {
        "log_evidence": np.array(log_z.mean()),
        "log_evidence_err": np.array(error),
        "replica_log_evidence": log_z,
        "replica_draws": np.array([len(replica[MONITORED]) for replica in replicas]),
        CONVERGED: np.array(not faults),
        "verdict": pack_json({"text": text, **figures}),
    }


class SampledResult(Result):
    """A result that holds the arrays of `verdict_arrays`."""

    @property
    def log_evidence(self) -> float:
        """ln Z. It compares fits of the same data and model, under other relations or priors."""
        return self.array("log_evidence").item()

    @property
    def log_evidence_err(self) -> float:
        """The standard error of `log_evidence`, with the scatter between replicas."""
        return self.array("log_evidence_err").item()

    @property
    def verdict(self) -> str:
        """A sentence on how well the independent replicas agree."""
        return unpack_json(self.array("verdict"))["text"]


def pooled(replicas: Sequence[Arrays], name: str) -> np.ndarray:
    """Join every replica's array of this name along the first axis."""
    return np.concatenate([np.atleast_1d(replica[name]) for replica in replicas])


def _probability_error(monitored: Sequence[np.ndarray]) -> float:
    """From each replica's (draw, quantity), the largest standard error of their mean CDF."""
    largest = 0.0
    for columns in zip(*(np.sort(drawn, axis=0).T for drawn in monitored), strict=True):
        values = np.unique(np.concatenate(columns))
        cdfs = [np.searchsorted(column, values, side="right") / len(column) for column in columns]
        largest = max(largest, np.std(cdfs, axis=0, ddof=1).max())
    return float(largest / np.sqrt(len(monitored)))
