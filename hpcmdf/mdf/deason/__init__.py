"""`model: deason`: the model of Deason, Koposov et al. (2023), and an exact sampler for it."""
