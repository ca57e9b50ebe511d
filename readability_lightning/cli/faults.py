"""What went wrong, in a few lines that say how to go on."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

from readability_lightning.core.errors import LESS_MEMORY, Failure, disk_full, first_line, out_of_memory

# Lightning and torch choose a GPU because it is there. Whether this build of torch can use it shows only later.
_UNUSABLE_GPU = {
    "driver on your system is too old|driver version is insufficient|unsupported toolchain|no NVIDIA driver": (
        "The NVIDIA driver is missing, or too old for this build of torch. Update the driver, or install a torch that "
        "is built for the CUDA version that `nvidia-smi` shows"
    ),
    "no kernel image is available|not compatible with devices with SM": (
        "This build of torch has no code for this GPU. Install one that has: for an old card, one built for an older "
        "CUDA version"
    ),
}


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does, so that drafts are removed and children ended."""


class Diagnosis(NamedTuple):
    message: str
    status: int


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        raise Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def diagnose(error: BaseException) -> Diagnosis | None:
    """None for a fault of ours, whose traceback should show."""
    if isinstance(error, RuntimeError) and isinstance(error.__context__, KeyboardInterrupt):
        error = error.__context__  # torch.save then fails to close its file, in the same words as on a full disk
    if isinstance(error, KeyboardInterrupt):
        return Diagnosis("Stopped. Repeat the command to continue.", 143 if isinstance(error, Terminated) else 130)
    if isinstance(error, Failure):
        return Diagnosis(f"error: {error}", error.status)
    for pattern, advice in _UNUSABLE_GPU.items():
        if re.search(pattern, str(error)):
            return Diagnosis(
                f"error: The GPU cannot be used: {first_line(error)}\n{advice} (https://pytorch.org/get-started).\n"
                "To use the CPU instead, set the environment variable CUDA_VISIBLE_DEVICES=-1 and repeat the command.",
                2,
            )
    if out_of_memory(error):
        return Diagnosis(f"error: Out of memory.\n{LESS_MEMORY}", 1)
    if disk_full(error):
        return Diagnosis(f"error: The disk is full: {first_line(error)}\nFree some space, and repeat the command.", 1)
    if isinstance(error, OSError):
        return Diagnosis(f"error: {error}\nOnce that is put right, repeat the command.", 1)
    if isinstance(error, ModuleNotFoundError):
        advice = "An install that only scores lacks it. Install readability-lightning with its dependencies."
        return Diagnosis(f"error: This needs the package {error.name}.\n{advice}", 2)
    return None
