# What 0.1.0 could not store: the flexible model, and the population fit.
seed: 1
analyses:
  dwarf:
    kind: mdf
    m_v: -10
    stars: {mock: 1, n_stars: 50}
    sampler: &brief {replicas: 2, max_rounds: 1}
  population: {kind: population, sampler: *brief}
