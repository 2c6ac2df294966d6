# Figure 10 of Deason et al. (2023): toy MOCKS of a dwarf, alone and with 10 faint progenitors.
# Under the paper's model the galaxies are Gaussians, and under the default they are from chemical
# evolution.
# Cost: about 0.3 core-hours.
#   hpcmdf run jobs/forecast-dwarf.yaml -o runs/forecast-dwarf --report
seed: 1
resources: {array: 4, time: 1h, memory_per_core: 1G}
analyses:
  dwarf:
    kind: mdf
    stars:
      galaxies: [{m_v: -13.5}, {m_v: -7.5}]
    m_v: -13.5
    sweep:
      model: [deason, flexible]
      stars.galaxies.1.number: [0, 10]
      stars.n_stars: [500, 1500, 5000, 15000]
      stars.mock: {from: 1, to: 20}
