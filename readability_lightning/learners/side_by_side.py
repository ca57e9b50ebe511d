"""Fitting several small models at once, each on one core.

The threads inside XGBoost and BLAS wait for each other after every small step. That gains little on an idle machine,
and on a busy one with 16 cores it took 30 times as long as two threads.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from threadpoolctl import threadpool_limits

from readability_lightning.core.cores import cores

Item = TypeVar("Item")
Fitted = TypeVar("Fitted")

MOST_BYTES = 2.5e9
"""That the fits in progress may take together, unless there is only one."""


def room_for(bytes_each: float) -> int:
    """How many fits may run at once."""
    return max(1, min(cores(), int(MOST_BYTES / max(1, bytes_each))))


def side_by_side(fit: Callable[[Item], Fitted], items: Sequence[Item], at_once: int) -> Iterator[tuple[Item, Fitted]]:
    """Each item with its result, in order. `fit` must write nothing, since it may outlive an error or Ctrl-C."""
    from sklearn.exceptions import ConvergenceWarning

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # threads would undo each other's own filters
        if min(at_once, len(items)) <= 1:
            yield from zip(items, map(fit, items), strict=True)
            return
        with ThreadPool(min(at_once, len(items))) as threads:  # an executor would wait for them after Ctrl-C
            yield from zip(items, threads.imap(fit, items), strict=True)
