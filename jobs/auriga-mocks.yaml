# Section 4 of Deason et al. (2023), Figures 7 to 9, on 28 MOCK haloes in Auriga's layout. Their
# progenitors are those of the real Auriga haloes, and their stars come from chemical evolution.
# Cost: about 0.15 core-hours.
#   hpcmdf run jobs/auriga-mocks.yaml -o runs/auriga-mocks --report
# For the real suite, replace `mocks` with:  auriga: {folder: /path/to/level4/Original}
seed: 1
resources: {nodes: 1, time: 1h, memory_per_core: 1G}
analyses:
  suite:
    kind: recovery
    mocks:
      histories: ${HPCMDF_DATA}/auriga/riley2025-shipp2025-combined-tables.txt
      haloes: 28
      particles: 3000   # A real halo has far more, and its fit costs more.
    radius: 20 kpc
    bins: [-11, -22]    # The histories are complete only to M_V = -11.
  suite-deason:         # The same haloes, under the paper's model.
    kind: recovery
    model: deason
    mocks:
      histories: ${HPCMDF_DATA}/auriga/riley2025-shipp2025-combined-tables.txt
      haloes: 28
      particles: 3000
    radius: 20 kpc
    bins: [-11, -22]
