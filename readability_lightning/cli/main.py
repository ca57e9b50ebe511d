"""The command table. Nothing heavy is imported until a command needs it."""

import gc
import io
import logging
import os
import sys
from importlib import import_module

from readability_lightning.cli import faults
from readability_lightning.core.errors import UserError
from readability_lightning.workflows import launch

# name: (function in `commands`, arguments, purpose)
COMMANDS = {
    "inspect": ("measure", "FILE [--json]", "what is read from a file, and what is wrong with it"),
    "download": ("write", "NAME", "fetch a public corpus"),
    "fit": ("train", "--config C --data.path FILE --out RUN", "train one fold"),
    "cv": ("train", "--config C --data.path FILE --out RUN", "train every fold: an ensemble and its honest score"),
    "probe": ("train", "--config C --data.path FILE --out RUN", "cv with a frozen encoder, in one pass over the data"),
    "score": ("score", "MODEL INPUT... [--out FILE] [--explain]", "score new texts with a run or an export"),
    "evaluate": ("measure", "MODEL LABELLED [--json]", "measure a model on rows it did not train on"),
    "report": ("write", "RUN... --out FILE.html", "a page of scores, curves and errors"),
    "export": ("export", "RUN --out DIR [--int8]", "an ONNX model that scores without torch"),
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
    rows = [f"  {name:14}{arguments:41}{purpose}" for name, (_, arguments, purpose) in COMMANDS.items()]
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
    if name in ("-h", "--help", "help"):
        print(usage())
        return 0
    if name == "--version":
        print(import_module("importlib.metadata").version("readability-lightning"))
        return 0
    gc.set_threshold(50_000)  # the imports make a million objects, and collecting every 700 slows them
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("readability_lightning"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    launch.die_with_parent()
    if launch.slot() is not None or launch.later_rank():
        handler.setLevel(logging.ERROR)  # the parent or the first rank has given the same warnings
    try:
        with faults.stopping_on_sigterm():
            if name not in COMMANDS | INTERNAL:
                raise UserError(f"There is no command {name!r}. The commands are {', '.join(COMMANDS)}.")
            getattr(import_module("readability_lightning.cli.commands"), (COMMANDS | INTERNAL)[name][0])(name, rest)
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (Exception, KeyboardInterrupt) as error:
        if (diagnosis := faults.diagnose(error)) is None:
            raise
        if not (isinstance(error, KeyboardInterrupt) and launch.slot() is not None):  # the parent says it once
            print(diagnosis.message, file=sys.stderr)
        return diagnosis.status
    finally:
        log.removeHandler(handler)
    return 0
