# Mock skies seen through the DELVE census's surveys, whose detection depends on size. The sizes
# are either given to the estimator, or fitted to each mock's own satellites.
# The hosts are synthetic, and it needs no data. About a minute of CPU.
seed: 1
analyses:
  footprints:
    kind: census-mocks
    mocks: 1000
    total: 250
    pointings: 100
    surveys: [des-y6, delve-dr3, ps1]
    sizes: {median: 117 pc, slope: -0.128, scatter: 0.276}
    sweep: {fit_sizes: [false, true]}
