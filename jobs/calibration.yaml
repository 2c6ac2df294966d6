# Do the intervals hold the truth as often as they claim? MOCKS drawn from the prior, fitted with
# default settings. The report has a table of coverage for each analysis; docs/mdf-validation.md has it.
# Cost: about 1.3 core-hours.
#   hpcmdf submit jobs/calibration.yaml -o runs/calibration --site generic --report
seed: 1
resources: {nodes: 1, time: 1h, memory_per_core: 1G}
analyses:
  flexible-dwarf:
    kind: mdf
    stars: {n_stars: 500, feh_err: 0.1}
    m_v: -13.4
    sweep: {stars.mock: {from: 1, to: 100}}
  flexible-halo:
    kind: mdf
    stars: {n_stars: 20000, feh_err: 0.1}
    m_v: -17.9
    sweep: {stars.mock: {from: 101, to: 200}}
  dwarf:
    kind: mdf
    model: deason
    stars: {n_stars: 500}
    m_v: -13.4
    sweep: {stars.mock: {from: 1, to: 200}}
  # One dominant galaxy is the usual real case, and is rare in the prior. Picking mocks by their
  # stars alone finds such cases and keeps the test exact.
  dominant-galaxy:
    kind: mdf
    model: deason
    stars: {n_stars: 500, richest_of: 200}
    m_v: -13.4
    sweep: {stars.mock: {from: 201, to: 300}}
  halo:
    kind: mdf
    model: deason
    stars: {n_stars: 20000}
    m_v: -17.9
    sweep: {stars.mock: {from: 301, to: 400}}
  million:
    kind: mdf
    model: deason
    stars: {n_stars: 1000000}
    m_v: -17.9
    sweep: {stars.mock: {from: 401, to: 420}}
  leaky-box:
    kind: mdf
    model: deason
    stars: {n_stars: 1000}
    m_v: -13.4
    shape: leaky-box
    sweep: {stars.mock: {from: 501, to: 560}}
  marginalised-relation:
    kind: mdf
    model: deason
    stars: {n_stars: 1000}
    m_v: -13.4
    intercept_err: 0.15
    slope_err: 0.03
    sweep: {stars.mock: {from: 601, to: 660}}
