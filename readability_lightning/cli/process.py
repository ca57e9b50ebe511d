"""What each of our processes does around its work: logging, signals, and turning a fault into a message."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable

from readability_lightning.cli import faults
from readability_lightning.jobs import launch


def exit_status(work: Callable[[], object]) -> int:
    """Do the work. If it fails in a way that is no bug of ours, print why."""
    gc.set_threshold(50_000)  # the imports make a million objects, and collecting every 700 slows them
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("readability_lightning"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    launch.die_with_parent()
    if launch.later_rank():
        handler.setLevel(logging.ERROR)  # the first rank gives the same warnings
    try:
        with faults.stopping_on_sigterm():
            work()
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (Exception, KeyboardInterrupt) as error:
        if (diagnosis := faults.diagnose(error)) is None:
            raise
        if launch.slot() is None or not isinstance(error, KeyboardInterrupt | launch.OutOfTime):  # the parent says it
            print(diagnosis.message, file=sys.stderr)
        return diagnosis.status
    finally:
        log.removeHandler(handler)
    return 0
