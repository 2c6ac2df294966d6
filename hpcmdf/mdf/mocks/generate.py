"""Generated stars: from listed galaxies, or from galaxies that the fit's own prior draws."""

from typing import NamedTuple

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.mdf.deason.shapes import galaxy_mdf
from hpcmdf.mdf.relation import Relation, log_luminosity
from hpcmdf.mdf.settings import FitSettings, MockStars
from hpcmdf.mdf.stars.stars import Stars

_MOST_BATCHES = 300


class Mock(NamedTuple):
    stars: Stars
    m_v: np.ndarray
    number: np.ndarray
    """Galaxies at each M_V."""


def generate(recipe: MockStars, model: FitSettings, rng: np.random.Generator) -> Mock:
    """Every galaxy has an offset of its own, however many share its luminosity."""
    candidates = (_generate_one(recipe, model, rng) for _ in range(recipe.richest_of))
    return max(candidates, key=lambda mock: mock.stars.feh.mean())


def _generate_one(recipe: MockStars, model: FitSettings, rng: np.random.Generator) -> Mock:
    relation = recipe.relation or model.relation
    if recipe.galaxies is None:
        m_v, number, relation = _draw_from_prior(model, relation, rng)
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
    mdfs = [galaxy_mdf(recipe.shape or model.shape, relation.width_at(one)) for one in log_l]
    low, high = model.window or (-np.inf, np.inf)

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
            errors = np.full(recipe.n_stars, recipe.feh_err) if recipe.feh_err else None
            name = f"generated mock {recipe.mock}"
            stars = Stars(feh[: recipe.n_stars], errors, None, name, recipe.n_stars, mock=True)
            return Mock(stars, m_v, number)
    raise InputError(
        f"Almost no star of mock {recipe.mock} falls in the window {low:g} to {high:g}. "
        "Widen `window`, or change the mock's galaxies."
    )


def _draw_from_prior(
    model: FitSettings, relation: Relation, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Relation]:
    from hpcmdf.mdf.deason.target import DeasonPrior

    prior = DeasonPrior(model.model_copy(update={"relation": relation}))
    state = prior.draw_prior(rng, 1)
    drawn = prior.progenitors(state)
    intercept, slope = prior.relation_of(state)[0]
    return (
        np.append(drawn.centres, drawn.main_m_v),
        np.append(drawn.counts[0], 1),
        relation.model_copy(update={"intercept": intercept, "slope": slope}),
    )
