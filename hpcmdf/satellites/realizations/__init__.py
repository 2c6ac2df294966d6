"""`kind: satellites`: the count from mock surveys of haloes (Newton et al. 2018)."""
