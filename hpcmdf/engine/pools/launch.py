"""Finds out how this process was launched. It loads MPI only if it is one of several ranks."""

import os
from typing import TYPE_CHECKING

from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.engine.pools.mpi import MpiPool

MOST_WORKERS = 1024
THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def prepare_libraries() -> None:
    """Set the variables that libraries read as they load. Call this before NumPy is imported."""
    # Threads would crowd the ranks, and change the order of sums.
    os.environ.update(dict.fromkeys(THREAD_COUNTS, "1"))
    # Some clusters refuse file locks, and no file is ever read while it is being written.
    os.environ["HDF5_USE_FILE_LOCKING"] = "FALSE"
    # A notebook passes its own back end to `!hpcmdf report`, which may not have it installed.
    os.environ.pop("MPLBACKEND", None)


def launched_ranks() -> int:
    """How many copies of this command a launcher started."""
    # SLURM_NTASKS is no guide, since it is also set for a plain command in a batch script.
    names = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"]
    if "SLURM_PTY_PORT" in os.environ and os.environ.get("SLURM_TASK_PID") != str(os.getpid()):
        # This command was typed in an `srun --pty` shell, so srun's sizes are that shell's. Only
        # an mpiexec can have made copies of it, and MPICH's sets MPI_LOCALNRANKS.
        names = names[:2] if "MPI_LOCALNRANKS" in os.environ else ["OMPI_COMM_WORLD_SIZE"]
    return next((int(os.environ[name]) for name in names if name in os.environ), 1)


def join_ranks() -> MpiPool | None:
    """Return the MPI pool, or None if this is the only rank.

    Only rank 0 returns. The other ranks work for it until the pool is closed, and then exit.
    """
    launched = launched_ranks()
    if launched == 1:
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"This is one of {launched} ranks, but MPI cannot be loaded: "
            f"{str(error).splitlines()[0]}. "
            "Load your site's MPI module, or on a laptop `pip install mpich`."
        ) from None
    if MPI.COMM_WORLD.size < launched:
        raise InputError(
            f"The launcher started {launched} ranks, but MPI joined only {MPI.COMM_WORLD.size}, so "
            "each would do all the work. The launcher does not match mpi4py's MPI "
            f"({MPI.get_vendor()[0]}). Use that MPI's own mpiexec, or give srun the right --mpi= "
            "(see `srun --mpi=list`; usually pmi2 or pmix), as `launcher:` in the site profile."
        )
    from hpcmdf.engine.pools.mpi import MpiPool

    return MpiPool()
