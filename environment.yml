# MPI and parallel HDF5, which PyPI's h5py lacks, for a machine that has no modules for them.
# From the checkout:
#   micromamba create -f environment.yml && micromamba activate hpcmdf
#   CC=mpicc HDF5_MPI=ON HDF5_DIR=$CONDA_PREFIX pip install --no-cache-dir --no-binary h5py .
name: hpcmdf
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pip
  - c-compiler
  - hdf5=*=mpi_mpich*
  - mpi4py
  - mpich
