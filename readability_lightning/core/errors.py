"""Failures that the command line reports in a few lines, without a traceback."""

import re
from collections.abc import Iterable

LESS_MEMORY = (
    "To train in less memory, lower any --jobs; or with a new --out, lower --data.batch_size (and raise "
    "--trainer.accumulate_grad_batches) or --model.window, or add --model.gradient_checkpointing true."
)


class Failure(Exception):
    """Work that could not be finished."""

    status = 1


class UserError(Failure):
    """A mistake in a command, config or file. The message says what, where and what to do."""

    status = 2


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def some(items: Iterable[object], limit: int = 5) -> str:
    """Quote the first few items. Quoting also keeps control characters out of the terminal."""
    names = [str(item) for item in items]
    shown = ", ".join(repr(name[:60]) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def disk_full(error: BaseException) -> bool:
    """safetensors, torch and ONNX report it in errors of their own."""
    phrases = "No space left|not enough space|File too large|quota exceeded|file write failed|unexpected pos"
    return bool(re.search(phrases, f"{error} {error.__context__}"))


def out_of_memory(error: BaseException) -> bool:
    """torch, CUDA and ONNX Runtime each say it in their own way."""
    return isinstance(error, MemoryError) or bool(re.search("out of memory|allocate memory|bad.alloc", str(error)))
