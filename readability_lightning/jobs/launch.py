"""Running jobs in child processes. Each fold needs its own, since DDP starts its ranks by repeating the command line.

A child's only argument is a job file, which holds the job itself, pickled, with its recipe and its rows. The file is
in a private folder and is deleted when the child ends or, if the parent is killed, when the run is sealed. Only a file
that the parent has just written is ever unpickled.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from readability_lightning.core.errors import LESS_MEMORY, Failure, UserError, require

Job = Callable[[], object]
"""An instance of a dataclass with `__call__`, or anything else that can be pickled and called."""
CHILD = "readability_lightning.cli.child"
"""The module that a child runs."""
SLOT = "READABILITY_LIGHTNING_SLOT"
"""An environment variable that is set in a child: its number among the jobs that run side by side."""


class OutOfTime(Failure):
    """Work was stopped because it would not end before its deadline."""

    status = 3


def slot() -> int | None:
    return int(os.environ[SLOT]) if SLOT in os.environ else None


def later_rank() -> bool:
    """Whether this process is a DDP rank other than its machine's first."""
    return os.environ.get("LOCAL_RANK", "0") != "0"


def die_with_parent() -> None:
    """However the parent ends, leave no orphan: neither a fold's process nor a rank that Lightning started."""
    if slot() is not None:
        threading.Thread(target=_watch_pipe, daemon=True).start()
    elif later_rank():
        threading.Thread(target=_watch_process, args=[os.getppid()], daemon=True).start()


def _watch_pipe() -> None:
    """Standard input is a pipe that closes with the parent, and that a fold's ranks inherit."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # While a read waits, Windows blocks every other use of the pipe, and loading NumPy's libraries is one.
        with suppress(OSError):  # the pipe has closed
            while True:
                _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))
                time.sleep(0.2)
    else:
        os.read(0, 1)
    os._exit(1)


def _watch_process(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def check_launch(at_once: int) -> None:
    """Refuse, before any work, to run folds in child processes where that cannot succeed."""
    require(at_once >= 1, "--jobs must be 1 or more.")
    require(
        int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_STEP_NUM_TASKS") or 1) == 1,
        "Under torchrun or srun, each job trains one fold. Start `cv --only FOLD` for each, with the same --out.\n"
        "`pseudo-label` and `distill` run on one machine, without a launcher.",
    )


def read_job(file: Path) -> Job:
    with file.open("rb") as stream:
        job: Job = pickle.load(stream)
    return job


def launch(jobs: Mapping[str, Job], scratch: Path, at_once: int = 1, deadline: float = math.inf) -> None:
    """Run named jobs, `at_once` at a time. After a failure, those already running finish but none starts.

    The job files go under `scratch`, since the system's temp folder may be too small for a table. Jobs that still run
    at the `deadline`, a `time.time()`, are killed.
    """
    if not jobs:
        return
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="jobs-", dir=scratch, ignore_cleanup_errors=True) as folder:
        failed = _run_all(jobs, Path(folder).absolute(), min(at_once, len(jobs)), deadline)
    for name, status in failed.items():
        if status == OutOfTime.status:
            raise OutOfTime(f"{name} would not end in time.")
        if status == UserError.status:
            raise UserError(f"{name} was refused, for the reason above.")
        how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"failed with status {status}"
        cause = f"\nThe system kills a process when memory runs out. {LESS_MEMORY}" if status == -9 else ""
        raise Failure(f"{name} {how}. Finished work is kept: repeat the command to continue.{cause}")


def _run_all(jobs: Mapping[str, Job], folder: Path, at_once: int, deadline: float) -> dict[str, int]:
    """Returns the exit status of each job that failed."""
    waiting = list(jobs.items())
    running: dict[int, tuple[str, subprocess.Popen[bytes]]] = {}
    failed: dict[str, int] = {}
    try:
        while running or (waiting and not failed):
            for place in range(at_once):
                if place in running and (status := running[place][1].poll()) is not None:
                    name, child = running.pop(place)
                    child.communicate()
                    (folder / f"{place}.job").unlink(missing_ok=True)
                    failed |= {name: status} if status else {}
                if place not in running and waiting and not failed:
                    name, job = waiting.pop(0)
                    with (file := folder / f"{place}.job").open("wb") as stream:
                        pickle.dump(job, stream)
                    command = [sys.executable, "-m", CHILD, str(file)]
                    environment = os.environ | _same_imports() | {SLOT: str(place)} | share_of_machine(place, at_once)
                    running[place] = name, subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)
            if running and time.time() > deadline:
                for name, child in running.values():
                    child.kill()  # closing its pipe would wait for any call that holds the interpreter's lock
                    failed[name] = OutOfTime.status
                break
            time.sleep(0.1)
    finally:
        for _, child in running.values():
            child.communicate()  # closes the pipe, which ends it
    return failed


def _same_imports() -> dict[str, str]:
    """`python -m` would put the working folder first, where a user's random.py would replace the library's."""
    return {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


def share_of_machine(place: int, jobs: int) -> dict[str, str]:
    """Environment variables that give one of several jobs its own cores and GPUs."""
    if jobs == 1:
        return {}
    import torch

    threads = str(max(1, torch.get_num_threads() // jobs))
    share = {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads, "RAYON_NUM_THREADS": threads}
    if count := torch.cuda.device_count():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpus = visible.split(",") if visible else [str(index) for index in range(count)]
        each = max(1, count // jobs)
        first = place * each % count
        share["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[first : first + each])
    return share
