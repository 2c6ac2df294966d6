# The satellite census on all 68 public hosts, at 7 halo masses, with 60,000 realizations each.
# Cost: about 4 minutes of CPU, and 4 GB of disk.
#   hpcmdf submit jobs/census-hosts-and-masses.yaml -o runs/census --site generic --report
seed: 1
resources: {nodes: 1, time: 30m, memory_per_core: 1G}
analyses:
  via-lactea:
    kind: satellites
    pointings: 10000
    hosts:
      file: ${HPCMDF_DATA}/subhaloes/vltwosubs.txt
      layout: via-lactea
    sweep: &masses
      halo_mass: [0.5e12, 0.75e12, 1e12, 1.25e12, 1.5e12, 1.75e12, 2e12]
  elvis:
    kind: satellites
    pointings: 10000
    hosts:
      file: ${HPCMDF_DATA}/subhaloes/elvis/elvis_*.dat
      layout: elvis
    sweep: *masses
  mao:
    kind: satellites
    pointings: 10000
    hosts:
      file: ${HPCMDF_DATA}/subhaloes/mao2015_subhaloes.npz
      group_by: host_id
      position: [x_kpc, y_kpc, z_kpc]
      length_unit: kpc
      v_peak: vpeak_kms
      mass: host_mvir_msun
      mass_definition: vir
      scale_radius: host_rs_kpc
    sweep: *masses
