# Do the intervals hold the truth as often as they claim, at the size of DESI, WEAVE and 4MOST?
# 200 MOCKS of a million stars, each drawn from the prior. Raise `to` later: finished fits are reused.
# Cost: about 8 core-hours, as `hpcmdf check` estimates it.
#   hpcmdf submit jobs/calibration-million.yaml -o runs/calibration-million --site generic --report
seed: 1
resources: {array: 10, time: 4h, memory_per_core: 1G}
analyses:
  million:
    kind: mdf
    model: deason
    stars: {n_stars: 1000000}
    m_v: -17.9
    sweep:
      stars.mock: {from: 1, to: 200}
