"""What kind of job this process is part of. It loads nothing heavy unless there are MPI ranks."""

import os
from typing import TYPE_CHECKING

from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.engine.pools.mpi import MpiPool

MOST_WORKERS = 1024
# Not SLURM_NTASKS, which is also set for a plain command in a batch script.
WORLD_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def prepare_libraries() -> None:
    """Call this before NumPy is imported. Threads would crowd the ranks, and reorder sums."""
    os.environ.update(dict.fromkeys(THREAD_COUNTS, "1"))


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def launched_ranks() -> int:
    """How many copies of this command a launcher started."""
    in_a_shell = "SLURM_PTY_PORT" in os.environ  # `srun --pty bash` starts one, whatever its size
    for name in WORLD_SIZES[:-1] if in_a_shell else WORLD_SIZES:
        if name in os.environ:
            return int(os.environ[name])
    return 1


def join_ranks() -> MpiPool | None:
    """The pool, if a launcher started several ranks. Only rank 0 returns."""
    launched = launched_ranks()
    if launched == 1 and "PMIX_RANK" not in os.environ:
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
    if MPI.COMM_WORLD.size == 1:
        return None
    from hpcmdf.engine.pools.mpi import MpiPool

    return MpiPool()
