"""Fitting several small models at once, each on few cores.

The threads inside XGBoost and BLAS wait for each other after every small step. That gains little on an idle machine,
and on a busy one with 16 cores it took 30 times as long as two threads.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Fitted = TypeVar("Fitted")

MOST_BYTES = 2.5e9
"""That the fits in progress may take together, unless there is only one."""
MOST_THREADS = 4
INTERRUPTED = "Training interrupted by user"


class Room(NamedTuple):
    at_once: int
    threads: int
    """Of BLAS, for each fit. Only fits that are too large to fill the cores get several."""

    @classmethod
    def on(cls, cores: int, bytes_each: float) -> "Room":
        at_once = max(1, min(cores, int(MOST_BYTES / max(1, bytes_each))))
        return cls(at_once, min(cores // at_once, MOST_THREADS))


def side_by_side(fit: Callable[[Item], Fitted], items: Sequence[Item], room: Room) -> Iterator[tuple[Item, Fitted]]:
    """Each item with its result, in order. `fit` must write nothing, since it may outlive an error or Ctrl-C."""
    from sklearn.exceptions import ConvergenceWarning

    with threadpool_limits(room.threads), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # threads would undo each other's own filters
        if (at_once := min(room.at_once, len(items))) <= 1:
            # scikit-learn's neural networks catch Ctrl-C, and only warn.
            warnings.filterwarnings("error", INTERRUPTED)
            try:
                yield from zip(items, map(fit, items), strict=True)
            except UserWarning as warning:
                raise warning.__context__ or warning from None
            return
        with ThreadPool(at_once) as threads:  # an executor would wait for them after Ctrl-C
            yield from zip(items, threads.imap(fit, items), strict=True)
