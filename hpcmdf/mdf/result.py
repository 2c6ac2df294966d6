"""The numbers of a finished fit. `views.fit.MdfFit` adds its words, tables and figures."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.counts import is_counted
from hpcmdf.core.draws import Draws
from hpcmdf.core.result import Stored
from hpcmdf.core.work import unpack_json
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.hints import Table
from hpcmdf.inference.verdict import SampledResult
from hpcmdf.mdf.flexible.settings import as_label
from hpcmdf.mdf.headline import MERGER_RATIO, Headline, merger_chance
from hpcmdf.mdf.progenitors import BRIGHT_PROGENITORS, Progenitors, stored_progenitors
from hpcmdf.mdf.relation import log_luminosity

POOR_FIT = 0.01
"""The posterior predictive p below which the model does not describe the stars."""
MOVED = 0.15
"""A gap between two cumulative distributions that is well above the noise of converged draws."""


class FitResult(SampledResult):
    """How many galaxies of each luminosity made a sample of stars."""

    kind = "mdf"

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Stored], seed: int) -> None:
        # Archives that name no model are from when the paper's was the only one.
        super().__init__({"model": "deason", **settings}, data, seed)

    def n_brighter_than(self, m_v: ArrayLike, group: object = None) -> np.ndarray:
        """Count the progenitors at least as bright as a magnitude, the main one included.

        Parameters
        ----------
        m_v
            An absolute V magnitude, or a list of them.
        group
            Count only the galaxies of the group with this label, or "" for the unlabelled.

        Returns
        -------
        numpy.ndarray
            Equally weighted posterior draws of the count, with a column for each of a list.
        """
        if self.model == "deason" and np.any(np.asarray(m_v, float) % 1 > 0):
            warnings.warn(
                "Under model: deason, a bin's galaxies all sit at its centre, so the count jumps "
                "at each half magnitude. Ask at a whole magnitude.",
                stacklevel=2,
            )
        drawn = self.posterior if group is None else self.progenitors_of(group)
        return drawn.n_brighter_than(m_v)

    def merger_chance(self, ratio: float = MERGER_RATIO) -> float:
        """The chance that there was any merger above a ratio of light.

        Parameters
        ----------
        ratio
            The second brightest progenitor's light over the brightest's, such as 0.1 for 1:10.

        Returns
        -------
        float
            A posterior probability, from 0 to 1.
        """
        if not 0 < ratio <= 1:
            raise InputError(f"ratio must be above 0 and at most 1, as 0.1 for 1:10, not {ratio}.")
        return merger_chance(self.posterior, ratio)

    def bright_progenitors(self) -> dict[str, dict[str, np.ndarray]]:
        """Posterior draws of the five brightest progenitors, and of each known one.

        Returns
        -------
        dict
            For "progenitor_1", "progenitor_2"... and each name in `known`, arrays of its `m_v`
            (mag), its `luminosity` (Lsun), its mean `feh` and the `width` of its MDF (dex).
        """
        m_v = self._of_flexible("galaxy_m_v")
        ranked = np.argsort(m_v, axis=1)[:, :BRIGHT_PROGENITORS]
        which = {f"progenitor_{rank}": index for rank, index in enumerate(ranked.T, start=1)}
        if self.settings["known"]:
            known = self._names["origins"][-len(self.settings["known"]) :]
            which |= dict(zip(known, self.array("known_galaxy").T, strict=True))
        values = {"m_v": m_v, "luminosity": 10 ** log_luminosity(m_v)}
        values |= {name: self.array(f"galaxy_{name}") for name in ("feh", "width")}
        return {
            galaxy: {name: drawn[np.arange(len(index)), index] for name, drawn in values.items()}
            for galaxy, index in which.items()
        }

    def star_origins(self) -> Table:
        """Each star's chance of having come from each bright progenitor.

        Returns
        -------
        astropy.table.Table
            A row for each fitted star, with its `id`. The chances from `progenitor_1` (the
            brightest) to `contaminant` sum to 1. A known progenitor's column repeats part of them.
        """
        from astropy.table import Table

        self._of_flexible("names")
        if "star_id" not in self.data:
            raise InputError("A fit keeps no list of mock stars, nor of over 5,000,000 real ones.")
        ids = self.array("star_id")
        table = Table({"id": np.strings.decode(ids) if ids.dtype.kind == "S" else ids})
        if len(self.samples) > 1:
            table["sample"] = np.repeat(self.samples, self.array("sample_size"))
        chances = self.array("origin_chances")[self.array("star_kind")]
        table.add_columns(list(chances.T), names=self._names["origins"], rename_duplicate=True)
        return table

    def draws(self) -> Draws:
        """The posterior draws of the fit's main quantities, for ArviZ or corner.

        Returns
        -------
        Draws
            For each name, an array of (replica, draw). `draws().table()` is an astropy table.
        """
        posterior = self.posterior
        limits = {*np.clip(round(self.settings["m_v"]) + np.array([3, 5, 8]), None, 0).tolist()}
        columns = {f"N(<{m_v:g})": posterior.n_brighter_than(m_v) for m_v in sorted(limits)}
        columns["main_m_v"] = posterior.brightest_m_v()
        if self.model == "flexible":
            main = self.bright_progenitors()["progenitor_1"]
            columns |= {"main_feh": main["feh"], "main_width": main["width"], "slope": self.slope}
            columns["log10_amplitude"] = np.log10(self.array("amplitude"))
            columns |= {f"zero_point_{name}": each for name, each in self.zero_points.items()}
        columns["relation_intercept"], columns["relation_slope"] = self.array("relation").T
        lengths = self.array("replica_draws") if "replica_draws" in self.data else None
        return Draws.of_chains(
            {name: column for name, column in columns.items() if np.ptp(column) > 0},
            np.array([len(posterior.counts)]) if lengths is None else lengths,
        )

    @property
    def model(self) -> str:
        """The model that made the fit: "flexible" or "deason"."""
        return self.settings["model"]

    @property
    def posterior(self) -> Progenitors:
        """Every draw's galaxies. They are read at each use, so that a sweep stays small."""
        return stored_progenitors(self.data)

    @property
    def prior(self) -> Progenitors:
        """Draws of the galaxies that the host's light alone allows."""
        return stored_progenitors(self.data, "prior_")

    def progenitors_of(self, group: object) -> Progenitors:
        """The posterior draws of one group's galaxies, by the group's label."""
        label = as_label(group)
        if label not in self.groups:
            advice = did_you_mean(label, self.groups) if self.groups else "It has no `groups`."
            raise InputError(f"This fit has no group {label!r}. {advice}")
        index, whole = self.groups.index(label), self.posterior
        single = np.split(whole.single_m_v, len(self.groups), axis=1)[index]
        return Progenitors(whole.bin_edges, self.array("group_counts")[:, index], single, True)

    @property
    def groups(self) -> list[str]:
        """The groups' labels, if the stars were in several. The unlabelled stars' is ""."""
        return self._names["groups"] if "group_counts" in self.data else []

    @property
    def samples(self) -> list[str]:
        """The names of the samples."""
        return self._names["samples"]

    @property
    def slope(self) -> np.ndarray:
        """Posterior draws of the luminosity function's slope, b in N(>L) ~ L^-b."""
        return self._of_flexible("slope")

    @property
    def zero_points(self) -> dict[str, np.ndarray]:
        """For each sample, posterior draws of by how much its [Fe/H] are too high, in dex."""
        return dict(zip(self.samples, self._of_flexible("sample_zero_point").T, strict=True))

    @cached_property
    def predictive_p(self) -> float:
        """The chance that the fitted model gives a histogram as discrepant as the stars'."""
        return self.array("predictive_p").item()

    @property
    def n_stars(self) -> int:
        """The number of stars that were fitted."""
        return self.array("n_stars").item()

    @cached_property
    def n_effective(self) -> float:
        """The sample size that the stars' weights imply."""
        return self.array("n_effective").item()

    @property
    def total_luminosity(self) -> np.ndarray:
        """Posterior draws of all progenitors' light, in Lsun."""
        return self.posterior.luminosity()

    @property
    def main_luminosity(self) -> np.ndarray:
        """Posterior draws of the brightest progenitor's light, in Lsun."""
        return 10 ** log_luminosity(self.posterior.brightest_m_v())

    @property
    def one_star_m_v(self) -> float:
        """A galaxy of this M_V gives the sample one star."""
        return float(self.settings["m_v"] + 2.5 * np.log10(self.n_effective))

    @cached_property
    def faintest_constrained_m_v(self) -> float | None:
        """The centre of the faintest bin whose count the stars move from the prior, if any.

        Bins whose galaxies give less than one star each are not considered.
        """
        posterior = self.posterior
        bins = zip(posterior.differential().T, self.prior.differential().T, strict=True)
        for centre, draws in zip(posterior.centres, bins, strict=True):
            if centre <= self.one_star_m_v and largest_gap(*draws) > MOVED:
                return float(centre)
        return None

    @property
    def fails_check(self) -> bool:
        """Whether the fitted model would rarely give a histogram like the stars'."""
        return self.predictive_p < POOR_FIT

    @property
    def presses_on_prior(self) -> bool:
        """Whether the stars would take more galaxies than the prior allows."""
        return self.headline.presses_on_prior

    @cached_property
    def headline(self) -> Headline:
        """The few numbers that the answer states."""
        return Headline.of(self.data, self.settings["m_v"])

    @cached_property
    def sample(self) -> dict[str, Any]:
        """Where the stars came from, the rows read, and the rows dropped for each reason."""
        return unpack_json(self.array("sample"))

    @property
    def is_mock(self) -> bool:
        """Whether the stars were generated, and not observed."""
        return bool(self.sample["mock"])

    @property
    def has_truth(self) -> bool:
        """Whether the progenitors are known, as for a mock or a simulated halo."""
        return "true_m_v" in self.data

    def true_n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """N(<M_V) of the galaxies that a mock or a simulated halo was made from."""
        return self.array("true_number") @ is_counted(self.array("true_m_v"), m_v)

    def stamps(self) -> list[str]:
        """The cautions that must travel with its figures, in a word or two each."""
        marks = {"fails its check": self.fails_check, "presses on its prior": self.presses_on_prior}
        return ["mock"] * self.is_mock + super().stamps() + [mark for mark in marks if marks[mark]]

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return unpack_json(self._of_flexible("names"))

    def _of_flexible(self, name: str) -> np.ndarray:
        if self.model != "flexible":
            raise InputError(
                "Only `model: flexible` gives this. Fit again without `model: deason`."
            )
        return self.array(name)


def largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between two samples."""
    from scipy.stats import ks_2samp

    return float(ks_2samp(first, second, method="asymp").statistic)
