"""Renders a campaign's batch script, and hands it to SLURM."""

import math
import os
import re
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.slurm.queue import job_states, slurm, submitted_jobs
from hpcmdf.engine.slurm.site import SHIPPED, Site
from hpcmdf.engine.storage.folder import RunFolder, write_json
from hpcmdf.engine.storage.lock import claims, in_use
from hpcmdf.engine.storage.stored_plan import StoredPlan
from hpcmdf.errors import InputError, RunError


@dataclass(frozen=True)
class SbatchCall:
    """One call of sbatch: its extra `options`, and the `arguments` for the batch script."""

    options: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Submission:
    """A campaign, and the cluster that is to run it."""

    plan: Plan
    config: Path
    folder: RunFolder
    site: Site
    report: bool = False
    """Whether the last job also writes the report."""

    def jobs(self) -> list[SbatchCall]:
        """Return the calls of sbatch, in order. Each job waits for the one before it to end.

        An MPI run is one job. Otherwise each stage of the plan is a job array, whose script is
        given the stage's number, and a last job on one core gathers the results.
        """
        if not self.site.array:
            return [SbatchCall()]
        arrays = [
            SbatchCall((f"--array=0-{min(len(tasks), self.site.array) - 1}",), (str(stage),))
            for stage, tasks in enumerate(self.plan.stages())
        ]
        return [*arrays, SbatchCall(("--array=0", "--cpus-per-task=1"), ("gather",))]

    def script(self) -> str:
        """Return the text of the batch script, which all the jobs share."""
        site = self.site
        uses_srun = bool(site.array) or Path(site.launcher.split()[0]).name == "srun"
        if not uses_srun and site.cores_per_node is None:
            raise InputError(f"With the launcher {site.launcher!r}, set cores_per_node as well.")
        minutes = math.ceil(site.time / 60)
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(SHIPPED),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters["quote"] = lambda text: shlex.quote(str(text))
        return environment.get_template("job.sh.j2").render(
            site=site,
            name=re.sub(r"[^\w.-]", "_", self.config.stem, flags=re.ASCII)[:40],
            config=self.config.absolute(),
            folder=self.folder.root.absolute(),
            working_folder=Path.cwd(),
            minutes=minutes,
            # The warning comes at most half the time limit early, and SLURM allows 65535 seconds.
            warning=math.ceil(min(site.warning, 30 * minutes, 65535)),
            uses_srun=uses_srun,
            jobs=self.jobs(),
            report=self.report,
            variables=self._config_variables() | site.environment,
        )

    def _config_variables(self) -> dict[str, str]:
        """Return the environment variables that the config names as `$NAME` or `${NAME}`.

        The script sets them itself, because a job run with `--export=NONE` would not inherit them.
        """
        names = re.findall(r"\$\{?([A-Za-z_]\w*)", self.plan.config_text, re.ASCII)
        return {name: os.environ[name] for name in names if name in os.environ}

    def submit(self) -> list[str]:
        """Submit the jobs and return their ids. If sbatch refuses one, the others are cancelled."""
        folder = self.folder
        self._require_idle()
        script = self.script()
        folder.create()
        folder.slurm.mkdir(exist_ok=True)
        write_atomically(folder.script, [script.encode()])
        if folder.read_run_file() is None:
            StoredPlan(self.plan).write(folder)
        ids: list[str] = []
        try:
            for job in self.jobs():
                after = [f"--dependency=afterany:{ids[-1]}"] if ids else []
                options = ["--parsable", f"--chdir={folder.slurm.absolute()}", *after, *job.options]
                answer = slurm("sbatch", *options, str(folder.script.absolute()), *job.arguments)
                ids.append(answer.splitlines()[-1].partition(";")[0])
        except RunError as error:
            if ids:
                with suppress(RunError):
                    slurm("scancel", *ids)
            raise InputError(
                f"Nothing was submitted. {error}\nThe script is {folder.script}."
            ) from None
        write_json(folder.submitted, ids)
        return ids

    def _require_idle(self) -> None:
        """Refuse to submit while an earlier job or a process outside SLURM is using the folder."""
        states = job_states(submitted_jobs(self.folder))
        users = [f"job {job}" for job, state in states.items() if state in ("PENDING", "RUNNING")]
        # Claims made by SLURM jobs are ignored, since such a job may have only just died. If it is
        # alive, the new job is refused when it starts.
        users += [
            str(claim.writer)
            for claim in claims(self.folder)
            if not claim.writer.job and not claim.is_dead(time.time())
        ]
        if users:
            raise in_use(self.folder, users[0])
