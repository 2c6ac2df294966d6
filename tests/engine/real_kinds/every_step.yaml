# The least work that runs every step of every kind. The tables beside it are made up.
seed: 1
analyses:
  table:
    kind: mdf
    m_v: -10
    stars: {file: stars.csv, feh: feh, feh_err: feh_err}
    sampler: &brief {replicas: 2, max_rounds: 1}
  mock:
    model: deason
    kind: mdf
    m_v: -10
    stars: {mock: 1, n_stars: 50}
    sampler: *brief
  paper:
    kind: mdf
    method: paper
    m_v: -6
    stars: {file: stars.csv, feh: feh}
    sampler: {replicas: 2, live_points: 30, steps: 2}
  census: {kind: satellites, pointings: 20, forecast: lsst, synthetic: {hosts: 1}}
  catalogue:
    kind: satellites
    pointings: 20
    hosts: {file: subhaloes.csv, position: [x, y, z], length_unit: kpc, v_peak: vpeak, m200: 1e12}
  skies: {kind: census-mocks, mocks: 5, synthetic: {hosts: 1}}
  population: {kind: population, sampler: *brief}
  suite:
    kind: recovery
    model: deason
    mocks: {haloes: 2, particles: 1000}
    bins: [-7, -22]
    sampler: *brief
