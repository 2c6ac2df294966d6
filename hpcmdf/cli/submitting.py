"""The submit command."""

import shlex
import sys
from argparse import Namespace

from hpcmdf.cli.checking import checked_plan
from hpcmdf.config.config_file import Config, read_config
from hpcmdf.core.settings import validate
from hpcmdf.engine.slurm.site import Resources, Site, read_site
from hpcmdf.engine.slurm.submit import Submission
from hpcmdf.engine.storage.folder import RunFolder

OVERRIDES = ("partition", "account", "nodes", "cores_per_node", "time", "array")


def submit(options: Namespace) -> int:
    config = read_config(options.config)
    site = _site(config, options)
    plan = checked_plan(config, sys.stderr if options.dry_run else sys.stdout, timed=False)
    folder = RunFolder(options.folder)
    submission = Submission(plan, options.config, folder, site, options.report)
    if options.dry_run:
        print(submission.script(), end="")
        return 0
    jobs = submission.submit()
    print(f"Submitted job{'s' * (len(jobs) > 1)} {', '.join(jobs)}. Logs go to {folder.slurm}.")
    print(f"To follow it: hpcmdf status {shlex.quote(str(folder.root))}")
    print(f"To stop it:   scancel {' '.join(jobs)}")
    return 0


def _site(config: Config, options: Namespace) -> Site:
    """Return the site's profile, overridden by the config's `resources` and then by the options."""
    site = read_site(options.site)
    typed = {name: value for name in OVERRIDES if (value := getattr(options, name)) is not None}
    for layer in (
        config.validate(Resources, config.resources or {}, at=("resources",)),
        validate(Site, typed, place=lambda keys: f"--{keys[0]}".replace("_", "-")),
    ):
        site = site.model_copy(update=layer.model_dump(exclude_unset=True))
    return site
