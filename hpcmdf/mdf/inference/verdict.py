"""Whether a fit's independent replicas agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.mdf.progenitors import Progenitors

MOST_PROBABILITY_ERR = 0.03
MOST_SCATTER_RATIO = 2.0
MOST_IDLE_SHARE = 0.05
MOST_RULE_ERR = 0.1
FEWEST_EFFECTIVE_DRAWS = 750


@dataclass(frozen=True)
class Verdict:
    replicas: int
    probability_err: float
    """The largest standard error, between replicas, of any P(N(<M_V) <= n)."""
    log_z_scatter: float
    log_z_claimed: float
    """The error of ln Z that one replica claims."""
    effective_draws: float
    idle_share: float
    rule_err: float
    """Scatter of the quadrature's error in ln L over the posterior."""

    @property
    def log_evidence_err(self) -> float:
        return max(self.log_z_scatter, self.log_z_claimed) / np.sqrt(self.replicas)

    @property
    def rule_holds(self) -> bool:
        return self.rule_err <= MOST_RULE_ERR

    def faults(self) -> list[str]:
        """Written so that a NaN is a fault."""
        checks = {
            f"the replicas' counts differ (an error of {self.probability_err:.3f} on a "
            f"probability, where {MOST_PROBABILITY_ERR} is allowed)": (
                self.probability_err <= MOST_PROBABILITY_ERR
            ),
            f"ln Z scatters by {self.log_z_scatter:.2f} between replicas that each claim "
            f"{self.log_z_claimed:.2f}": (
                self.log_z_scatter <= MOST_SCATTER_RATIO * self.log_z_claimed + 0.05
            ),
            f"the draws are worth only {self.effective_draws:.0f} independent ones": (
                self.effective_draws >= FEWEST_EFFECTIVE_DRAWS
            ),
            f"{self.idle_share:.0%} of the walks never moved, or met a plateau": (
                self.idle_share <= MOST_IDLE_SHARE
            ),
            f"the compressed likelihood errs by {self.rule_err:.2f}": self.rule_holds,
        }
        return [fault for fault, passed in checks.items() if not passed]

    def text(self, cure: str) -> str:
        if faults := self.faults():
            return f"After {self.replicas} independent replicas, {'; '.join(faults)}. {cure}"
        return (
            f"{self.replicas} independent replicas agree: on N(<M_V) to "
            f"{self.probability_err:.3f} in probability, and on ln Z to {self.log_z_scatter:.2f} "
            f"where each claims {self.log_z_claimed:.2f}."
        )


def judge(replicas: Sequence[Arrays], bin_edges: np.ndarray, rule_err: float) -> Verdict:
    def each(name: str) -> np.ndarray:
        return np.array([replica[name] for replica in replicas])

    cumulatives = [
        Progenitors(bin_edges, replica["counts"], replica["main_m_v"]).cumulative()
        for replica in replicas
    ]
    return Verdict(
        replicas=len(replicas),
        probability_err=probability_error(cumulatives),
        log_z_scatter=float(np.std(each("log_z"), ddof=1)),
        log_z_claimed=float(np.sqrt(np.mean(each("log_z_err") ** 2))),
        effective_draws=float(each("effective_draws").sum()),
        idle_share=float(each("idle_share").mean()),
        rule_err=rule_err,
    )


def probability_error(cumulatives: Sequence[np.ndarray]) -> float:
    """From each replica's (draw, bin) counts, the largest standard error of their mean CDF."""
    largest = 0.0
    for columns in zip(*(np.sort(drawn, axis=0).T for drawn in cumulatives), strict=True):
        values = np.unique(np.concatenate(columns))
        cdfs = [np.searchsorted(column, values, side="right") / len(column) for column in columns]
        largest = max(largest, np.std(cdfs, axis=0, ddof=1).max())
    return float(largest / np.sqrt(len(cumulatives)))
