"""The command table. Nothing heavy is imported until a command needs it."""

import logging
import os
import sys
from importlib import import_module
from importlib.metadata import version

from readability_lightning.core.errors import Failure, UserError
from readability_lightning.workflows import launch

# name: (function in `commands`, arguments, purpose)
COMMANDS = {
    "fit": ("train", "--config C --data.path FILE --out RUN", "train one fold"),
    "cv": ("train", "--config C --data.path FILE --out RUN", "train every fold: an ensemble and its honest score"),
    "probe": ("train", "--config C --data.path FILE --out RUN", "cv with a frozen encoder, in one pass over the data"),
    "score": ("score", "RUN INPUT... [--out FILE]", "score new texts"),
    "evaluate": ("evaluate", "RUN LABELLED [--json]", "measure a run on rows it did not train on"),
    "pretrain": ("train", "--config C --data.path PATH --out DIR", "adapt a backbone to your texts"),
    "pseudo-label": ("train", "RUN --pool PATH --out RUN", "train students on a run's labels for other texts"),
    "stack": ("combine", "RUN --out RUN", "correct a run's predictions with XGBoost"),
    "blend": ("combine", "RUN RUN... --out RUN", "average runs, with fitted weights"),
    "distill": ("train", "RUN --config C --out RUN", "teach one small model what a run knows"),
    "pipeline": ("train", "--config P --data.path FILE --out DIR", "a whole solution, up to the submission file"),
    "validate": ("loop", "--out RUN", "one fold's model on its validation rows"),
    "test": ("loop", "--out RUN [--data.path FILE]", "one fold's model on the hold-out or new labelled rows"),
    "predict": ("loop", "--out RUN --data.path FILE", "one fold's predictions, on any number of devices"),
}
INTERNAL = {"student": ("train", "", "")}


def usage() -> str:
    rows = [f"  {name:14}{arguments:40}{purpose}" for name, (_, arguments, purpose) in COMMANDS.items()]
    return "\n".join(
        [
            "Train, cross-validate and run text-scoring models.\n\nusage: readability-lightning COMMAND ...\n",
            *rows,
            "\nFirst try:  readability-lightning fit --config readability/demo --out runs/demo",
            "Settings:   readability-lightning fit --config readability/cpu --help",
        ]
    )


def main(args: list[str] | None = None) -> int:
    """Run a command and return the exit status."""
    name, *rest = (sys.argv[1:] if args is None else args) or ["--help"]
    if name in ("-h", "--help", "help", "--version"):
        print(version("readability-lightning") if name == "--version" else usage())
        return 0
    log, handler = logging.getLogger("readability_lightning"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if launch.slot() is not None:
        launch.die_with_parent()
    if launch.slot() is not None or os.environ.get("LOCAL_RANK", "0") != "0":
        handler.setLevel(logging.ERROR)  # the parent or the first rank has given the same warnings
    try:
        if name not in COMMANDS | INTERNAL:
            raise UserError(f"There is no command {name!r}. The commands are {', '.join(COMMANDS)}.")
        getattr(import_module("readability_lightning.cli.commands"), (COMMANDS | INTERNAL)[name][0])(name, rest)
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return failure.status
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"error: {error}\nOnce that is put right, repeat the command.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Repeat the command to continue.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
    return 0
