# Newton et al. (2018), Figures 2, 6 and 9: how the count depends on the tracers.
# Via Lactea II (Diemand et al. 2008) stands in for Aquarius, and has no orphans. With the
# authors' files, Figure 9 is:
#   hosts: {file: Aq-A2_processed_trees.hdf5, layout: newton, m200: 1.842e12}
#   depletion: false
#   sweep: {hosts.table: [Original, Original+Orphan, Original+Orphan+Baryons]}
seed: 1
analyses:
  v-peak:
    kind: satellites
    hosts: &via-lactea
      file: ${HPCMDF_DATA}/subhaloes/vltwosubs.txt
      layout: via-lactea
    sweep: {v_peak: [5, 10, 15, 20]}
  isotropy:
    kind: satellites
    hosts: *via-lactea
    sweep: {isotropic: [false, true]}
  depletion:
    kind: satellites
    hosts: *via-lactea
    sweep: {depletion: [false, true]}
