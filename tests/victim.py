"""The program in a process that a test can kill, forked from one that has done the imports."""

import contextlib
import multiprocessing
import resource
import signal
import sys

from readability_lightning.cli.main import main
from readability_lightning.cli.process import exit_status
from readability_lightning.jobs import launch

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "readability_lightning.workflows.cv",
        "readability_lightning.config.lightning_cli",
        "readability_lightning.kinds.network.training",
        "matplotlib.backends.backend_agg",
        "sklearn.model_selection",
        "transformers.models.bert.modeling_bert",
    ]
)


def launch_here(jobs, scratch, at_once=1):
    for job in jobs.values():
        if status := exit_status(job):
            sys.exit(status)


def _run(args, errors, largest_file):
    launch.launch = launch_here
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with errors.open("w", buffering=1) as file, contextlib.redirect_stderr(file), contextlib.redirect_stdout(file):
        sys.exit(main(args))


def start(args, errors, largest_file=None):
    process = _CONTEXT.Process(target=_run, args=(list(map(str, args)), errors, largest_file))
    process.start()
    return process
