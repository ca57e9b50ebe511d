"""One thread runs the model. The requests that arrive while it works are scored together next."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException

from readability_lightning.core.errors import UserError
from readability_lightning.serving import limits
from readability_lightning.serving.guard import RETRY

log = logging.getLogger(__name__)


@dataclass
class Job:
    work: Callable[[list[Any]], list[Any]]
    """From several jobs' contents to their results. Jobs with the same `work` go together."""
    content: Any
    size: int
    abandoned: Callable[[], Awaitable[bool]]
    result: "asyncio.Future[Any]" = field(default_factory=asyncio.Future)


class Queue:
    def __init__(self) -> None:
        self._waiting: deque[Job] = deque()
        self._bytes = 0
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, job: Job) -> Any:
        if self._bytes + job.size > limits.MOST_WAITING:
            raise HTTPException(503, "Too many texts are waiting for the model. Try again shortly.", RETRY)
        self._waiting.append(job)
        self._bytes += job.size
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        result = await job.result
        if isinstance(result, tuple):
            raise HTTPException(*result)
        return result

    async def _work(self) -> None:
        while self._waiting:
            batch: list[Job] = []
            while self._waiting and self._joins(self._waiting[0], batch):
                self._bytes -= (job := self._waiting.popleft()).size
                if await job.abandoned():
                    job.result.set_result((408, "The client has gone."))
                else:
                    batch.append(job)
            results = await asyncio.get_running_loop().run_in_executor(self._thread, _results, batch) if batch else []
            for job, result in zip(batch, results, strict=True):
                if not job.result.done():
                    job.result.set_result(result)

    @staticmethod
    def _joins(job: Job, batch: list[Job]) -> bool:
        return not batch or (job.work == batch[0].work and job.size + sum(j.size for j in batch) <= limits.BATCH_BYTES)


def _results(batch: list[Job]) -> list[Any]:
    """A failure is a tuple of a status and a message. One request's fault does not fail the others."""
    try:
        return batch[0].work([job.content for job in batch])
    except Exception as error:
        if len(batch) > 1:
            return [result for job in batch for result in _results([job])]
        if isinstance(error, UserError):
            return [(422, str(error))]
        if isinstance(error, ModuleNotFoundError):
            return [(501, f"The server needs the package {error.name} for this.")]
        log.error("A request failed with %s.", type(error).__name__)  # its message could quote the text
        return [(500, f"The model failed with {type(error).__name__}. Run `score` on these texts to see why.")]
