"""How many cores this process may use."""

import os


def cores() -> int:
    given = os.environ.get("OMP_NUM_THREADS", "")
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return (int(given) if given.isdigit() else 0) or available
