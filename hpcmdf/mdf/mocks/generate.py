"""Generated stars: from listed galaxies, or from galaxies that the fit's own prior draws."""

from typing import NamedTuple

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.mdf.deason.shapes import galaxy_mdf
from hpcmdf.mdf.flexible.histograms import sum_histograms
from hpcmdf.mdf.flexible.layout import CELL_EDGES, CELL_WIDTH
from hpcmdf.mdf.flexible.settings import SampleOptions
from hpcmdf.mdf.mocks.one_zone import one_zone_mdf
from hpcmdf.mdf.relation import Relation, log_luminosity
from hpcmdf.mdf.settings import FitSettings, MockStars
from hpcmdf.mdf.stars.prepare import prepare
from hpcmdf.mdf.stars.stars import Stars

_MOST_BATCHES = 300


class Mock(NamedTuple):
    stars: Stars
    m_v: np.ndarray
    number: np.ndarray
    """Galaxies at each M_V."""


def generate(recipe: MockStars, settings: FitSettings, rng: np.random.Generator) -> Mock:
    """Draw a mock's galaxies and stars, and keep the most metal-rich of `richest_of` tries."""
    candidates = (_generate_one(recipe, settings, rng) for _ in range(recipe.richest_of))
    return max(candidates, key=lambda mock: mock.stars.feh.mean())


def _generate_one(recipe: MockStars, settings: FitSettings, rng: np.random.Generator) -> Mock:
    """Choose the galaxies, give each a mean [Fe/H] of its own, and draw stars by their light."""
    relation = recipe.relation or settings.relation
    shape = recipe.shape or settings.shape or "one-zone"
    if recipe.galaxies is None and settings.model == "flexible":
        mock = _flexible_mock(recipe, settings.model_copy(update={"relation": relation}), rng)
        if recipe.shape is None and not recipe.on_relation:
            return mock
        # Its own stars follow the model's shapes and scatter, so keep only its luminosities.
        m_v, number = mock.m_v, mock.number
    elif recipe.galaxies is None:
        m_v, number, relation = _draw_from_deason_prior(settings, relation, rng)
    else:
        m_v = np.array([group.m_v for group in recipe.galaxies])
        number = np.array([group.number for group in recipe.galaxies])
    m_v, number = m_v[number > 0], number[number > 0]
    log_l = log_luminosity(m_v)
    light = number * 10**log_l
    scatter = 0 if recipe.on_relation else relation.scatter
    means = [
        relation.mean_at(one) + scatter * rng.standard_normal(n)
        for one, n in zip(log_l, number, strict=True)
    ]
    mdfs = [
        one_zone_mdf(rng) if shape == "one-zone" else galaxy_mdf(shape, relation.width_at(one))
        for one in log_l
    ]
    low, high = settings.window or (-np.inf, np.inf)

    feh = np.empty(0)
    for _ in range(_MOST_BATCHES):
        sizes = rng.multinomial(recipe.n_stars, light / light.sum())
        batch = np.concatenate(
            [
                rng.choice(mean, size) + mdf.draw(rng, size)
                for mean, mdf, size in zip(means, mdfs, sizes, strict=True)
            ]
        )
        if recipe.feh_err:
            batch += recipe.feh_err * rng.standard_normal(len(batch))
        feh = np.concatenate([feh, rng.permutation(batch[(batch > low) & (batch < high)])])
        if len(feh) >= recipe.n_stars:
            return Mock(_as_stars(recipe, feh[: recipe.n_stars]), m_v, number)
    raise InputError(
        f"Almost no star of mock {recipe.mock} falls in the window {low:g} to {high:g}. "
        "Widen `window`, or change the mock's galaxies."
    )


def _as_stars(recipe: MockStars, feh: np.ndarray) -> Stars:
    errors = np.full(len(feh), recipe.feh_err) if recipe.feh_err else None
    return Stars(feh, errors, None, f"generated mock {recipe.mock}", len(feh), mock=True)


def _flexible_mock(recipe: MockStars, settings: FitSettings, rng: np.random.Generator) -> Mock:
    """A draw from the flexible model's prior, with its outliers and its departures.

    The model only says which cell of its histogram a star is in, so each cell is filled evenly.
    """
    from hpcmdf.mdf.flexible.channels import draw_departures
    from hpcmdf.mdf.flexible.model import FlexibleModel

    # The model needs stars to know their number and errors. Their [Fe/H] do not matter here.
    any_stars = _as_stars(recipe, np.full(recipe.n_stars, np.mean(settings.window or -2.0)))
    options = [SampleOptions(window=settings.window)]
    model = FlexibleModel(
        settings, sum_histograms([prepare(any_stars, settings)], options, settings)
    )
    state = model.states_at(rng.random(model.ndim))
    (channel,) = model.evaluate(state).channels
    shares = channel["expected"]
    shares *= np.exp(draw_departures(shares * channel["total"], rng, 1)[0])
    cells = rng.choice(len(shares), recipe.n_stars, p=shares / shares.sum())
    edges = np.clip(CELL_EDGES, CELL_EDGES[1] - CELL_WIDTH, CELL_EDGES[-2] + CELL_WIDTH)
    edges = np.clip(edges, *settings.window or (-np.inf, np.inf))
    drawn, _ = model.progenitors(state[None], rng)
    listed = drawn.single_m_v[drawn.single_m_v <= drawn.bin_edges[0]]
    number = np.append(drawn.counts[0], np.ones(len(listed), int))
    stars = _as_stars(recipe, rng.uniform(edges[cells], edges[cells + 1]))
    return Mock(stars, np.append(drawn.centres, listed)[number > 0], number[number > 0])


def _draw_from_deason_prior(
    settings: FitSettings, relation: Relation, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Relation]:
    from hpcmdf.mdf.deason.target import DeasonPrior

    prior = DeasonPrior(settings.model_copy(update={"relation": relation}))
    state = prior.draw_prior(rng, 1)
    drawn = prior.progenitors(state)
    intercept, slope = prior.relation_of(state)[0]
    return (
        np.append(drawn.centres, drawn.single_m_v),
        np.append(drawn.counts[0], 1),
        relation.model_copy(update={"intercept": intercept, "slope": slope}),
    )
