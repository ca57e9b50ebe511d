"""One package a task. Adding a package adds the task."""

import pkgutil
from importlib import import_module

from readability_lightning.core.errors import require, some
from readability_lightning.core.task import Task


def task_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def get_task(name: object) -> Task:
    require(name in task_names(), f"Unknown task {name!r}. The tasks are {some(task_names())}.")
    task: Task = import_module(f"{__name__}.{name}").TASK
    return task
