# Newton et al. (2018): Table 5, the broken power law, and Figures 2, 3, 8, 11 and 12.
# The hosts are synthetic, drawn from the paper's fit to its Aquarius tracers. Needs no data.
seed: 1
analyses:
  milky-way:
    kind: satellites
