# Section 4 of Deason et al. (2023), Figures 7 to 9, on 28 MOCK haloes in Auriga's layout.
# Cost: about 0.4 core-hours.
#   hpcmdf run jobs/auriga-mocks.yaml -o runs/auriga-mocks --report
# For the real suite, replace the `mocks` line with:  auriga: {folder: /path/to/level4/Original}
seed: 1
resources: {nodes: 1, time: 1h, memory_per_core: 1G}
analyses:
  suite:
    kind: recovery
    mocks: {haloes: 28, particles: 200000}
    radius: 20 kpc
    bins: [-7, -22]
