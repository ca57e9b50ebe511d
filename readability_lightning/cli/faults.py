"""What went wrong, in a few lines that say how to go on."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

from readability_lightning.core.errors import LESS_MEMORY, Failure, first_line, out_of_memory

# safetensors, torch and ONNX report a full disk in errors of their own.
_NO_ROOM = re.compile("No space left|File too large|quota exceeded|file write failed|unexpected pos")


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
    if isinstance(error, KeyboardInterrupt):
        return Diagnosis("Stopped. Repeat the command to continue.", 143 if isinstance(error, Terminated) else 130)
    if isinstance(error, Failure):
        return Diagnosis(f"error: {error}", error.status)
    if out_of_memory(error):
        return Diagnosis(f"error: Out of memory.\n{LESS_MEMORY}", 1)
    if _NO_ROOM.search(f"{error} {error.__context__}"):
        return Diagnosis(f"error: The disk is full: {first_line(error)}\nFree some space, and repeat the command.", 1)
    if isinstance(error, OSError):
        return Diagnosis(f"error: {error}\nOnce that is put right, repeat the command.", 1)
    if isinstance(error, ModuleNotFoundError):
        advice = "An install that only scores lacks it. Install readability-lightning with its dependencies."
        return Diagnosis(f"error: This needs the package {error.name}.\n{advice}", 2)
    return None
