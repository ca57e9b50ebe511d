"""Child processes. Each fold needs its own, since DDP starts its ranks by repeating the command line."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from readability_lightning.core.errors import LESS_MEMORY, Failure, UserError

SLOT = "READABILITY_LIGHTNING_SLOT"
"""Set in a child: which of the side-by-side jobs it is."""


def slot() -> int | None:
    return int(os.environ[SLOT]) if SLOT in os.environ else None


def later_rank() -> bool:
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


def launch(commands: Mapping[str, list[str]], jobs: int = 1) -> None:
    """Run named commands, `jobs` at a time. After a failure, those already running finish but none starts."""
    jobs = min(jobs, len(commands))
    waiting = list(commands.items())
    running: dict[int, tuple[str, subprocess.Popen[bytes]]] = {}
    failed: dict[str, int] = {}
    try:
        while running or (waiting and not failed):
            for place in range(jobs):
                if place in running and (status := running[place][1].poll()) is not None:
                    name, child = running.pop(place)
                    child.communicate()
                    failed |= {name: status} if status else {}
                if place not in running and waiting and not failed:
                    name, args = waiting.pop(0)
                    command = [sys.executable, "-m", "readability_lightning", *args]
                    environment = os.environ | {SLOT: str(place)} | share_of_machine(place, jobs)
                    running[place] = name, subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)
            time.sleep(0.1)
    finally:
        for _, child in running.values():
            child.communicate()  # closes the pipe, which ends it
    for name, status in failed.items():
        if status == UserError.status:
            raise UserError(f"{name} was refused, for the reason above.")
        how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"failed with status {status}"
        cause = f"\nThe system kills a process when memory runs out. {LESS_MEMORY}" * (status == -9)
        raise Failure(f"{name} {how}. Finished work is kept: repeat the command to continue.{cause}")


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
