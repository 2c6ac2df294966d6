# Newton et al. (2018): Table 5, on the paper's own five Aquarius hosts.
# `hpcmdf data` downloads them. Their layout and their masses are known from the files' names.
seed: 1
analyses:
  milky-way:
    kind: satellites
    hosts: ${HPCMDF_DATA}/subhaloes/aquarius/Aq-*2_processed_trees.hdf5
