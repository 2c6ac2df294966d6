# Figure 11 of Deason et al. (2023): toy MOCKS of a halo, alone and with 50 faint progenitors.
# Under the paper's model the galaxies are Gaussians, and under the default they are from chemical
# evolution.
# Cost: about 0.5 core-hours.
#   hpcmdf run jobs/forecast-halo.yaml -o runs/forecast-halo --report
seed: 1
resources: {array: 4, time: 2h, memory_per_core: 1G}
analyses:
  halo:
    kind: mdf
    stars:
      galaxies: [{m_v: -17.5}, {m_v: -7.5}]
    m_v: -17.5
    sweep:
      model: [deason, flexible]
      stars.galaxies.1.number: [0, 50]
      stars.n_stars: [3000, 10000, 30000, 100000]
      stars.mock: {from: 1, to: 20}
