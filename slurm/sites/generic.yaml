# One MPI job on whole nodes of the cluster's default partition.
# To adapt it, copy it and give the copy's path to --site. See docs/site-profiles.md.
nodes: 1
time: 12h                   # for each attempt: the job requeues itself until it is done
launcher: srun --mpi=pmi2   # for MPICH and Intel MPI; Open MPI needs --mpi=pmix

# partition: compute
# account: my-project
# cores_per_node: 64        # in place of whole nodes
# modules: [gcc, mpich]
# environment: {HPCMDF_DATA: /project/data}
