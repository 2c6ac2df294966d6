# The census on three public sets of simulated hosts. None of them has orphans.
seed: 1
analyses:
  via-lactea:                # Diemand et al. (2008), as it is
    kind: satellites
    hosts:
      file: ${HPCMDF_DATA}/subhaloes/vltwosubs.txt
      layout: via-lactea
    halo_mass: null
    depletion: false
  elvis:                     # Garrison-Kimmel et al. (2014): 12 pairs
    kind: satellites
    hosts:
      file: ${HPCMDF_DATA}/subhaloes/elvis/elvis_*.dat
      layout: elvis
  mao:                       # Mao et al. (2015): 43 hosts, in one host-centred table
    kind: satellites
    hosts:
      file: ${HPCMDF_DATA}/subhaloes/mao2015_subhaloes.npz
      group_by: host_id
      position: [x_kpc, y_kpc, z_kpc]
      length_unit: kpc
      v_peak: vpeak_kms
      mass: host_mvir_msun
      mass_definition: vir
      scale_radius: host_rs_kpc
