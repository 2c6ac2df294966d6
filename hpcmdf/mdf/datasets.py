"""The arrays of a finished fit."""

from hpcmdf.core.work import Dataset
from hpcmdf.inference.verdict import VERDICT_DATASETS

DATASETS = {
    "bin_edges": Dataset("mag", "M_V of the bins' edges, from faint to bright, 1 mag apart"),
    "counts": Dataset(
        "galaxies", "(draw, bin): equally weighted posterior draws, without the single galaxies"
    ),
    "main_m_v": Dataset("mag", "(draw): M_V of the one single galaxy of model: deason"),
    "galaxy_m_v": Dataset(
        "mag", "(draw, galaxy): the single galaxies of model: flexible, group after group"
    ),
    "galaxy_feh": Dataset("dex", "(draw, galaxy): their mean [Fe/H]"),
    "galaxy_width": Dataset("dex", "(draw, galaxy): the standard deviations of their [Fe/H]"),
    "group_counts": Dataset("galaxies", "(draw, group, bin): as counts, for each group"),
    "known_galaxy": Dataset("1", "(draw, known progenitor): which single galaxy it is"),
    "slope": Dataset("1", "(draw): b in the luminosity function N(>L) = A ((L / L_1)^-b - 1)"),
    "amplitude": Dataset("galaxies", "(draw): A in that luminosity function"),
    "sample_zero_point": Dataset("dex", "(draw, sample): by how much its [Fe/H] are too high"),
    "names": Dataset("text", "JSON: the names of the 'groups', 'samples' and stars' 'origins'"),
    "histogram_departed": Dataset("stars", "(cell): the stars expected with the departures too"),
    "histogram_origins": Dataset("stars", "(origin, cell): the stars expected from each origin"),
    "star_id": Dataset("text", "(star): its ID or row, for one sample after another"),
    "sample_size": Dataset("stars", "(sample): how many of those stars each has"),
    "star_kind": Dataset("1", "(star): its row of origin_chances"),
    "origin_chances": Dataset("1", "(row, origin): the chance that such a star has each origin"),
    "prior_galaxy_m_v": Dataset("mag", "(draw, galaxy): as galaxy_m_v, from the prior"),
    "relation": Dataset("dex", "(draw, 2): the relation's intercept and slope"),
    "prior_counts": Dataset("galaxies", "(draw, bin): as counts, from the prior"),
    "prior_main_m_v": Dataset("mag", "(draw): as main_m_v, from the prior"),
    **VERDICT_DATASETS,
    "headline": Dataset("text", "JSON: the few numbers that the answer states"),
    "histogram_edges": Dataset("dex", "[Fe/H] of the histogram's edges"),
    "histogram": Dataset("stars", "(cell): the stars, their weights scaled to n_effective"),
    "histogram_variance": Dataset("stars2", "(cell): the sum of those weights' squares"),
    "histogram_model": Dataset("stars", "(draw, cell): the stars that a posterior draw expects"),
    "predictive_p": Dataset("1", "chance that the fitted model gives a histogram this discrepant"),
    "largest_offset": Dataset(
        "1", "the median distance from the relation, in scatters, of the farthest bright galaxy"
    ),
    "other_shapes": Dataset(
        "text",
        "JSON: for a short trial of each other 'shape', its 'log_likelihood_gain' and its "
        "'median' N(<M_V) at each bin's faint edge; empty for a mock",
    ),
    "n_stars": Dataset("stars", "stars fitted"),
    "n_effective": Dataset("stars", "sample size that the weights imply"),
    "sample": Dataset(
        "text", "JSON: 'source', 'mock' (true or false), 'rows' read, rows 'dropped' by reason"
    ),
    "true_m_v": Dataset("mag", "(row): for a mock, M_V of the galaxies that it was made from"),
    "true_number": Dataset("galaxies", "(row): for a mock, how many galaxies have each true_m_v"),
}
