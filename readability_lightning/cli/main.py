"""The command table. Nothing heavy is imported until a command needs it."""

import sys
from functools import partial
from importlib import import_module

from readability_lightning.core.errors import require

# name: (function in `commands`, arguments, purpose)
COMMANDS = {
    "auto": ("on_input", "TABLE --time 10m --out RUN", "the best model that the time allows"),
    "inspect": ("measure", "FILE [--json]", "what is read from a file, and what is wrong with it"),
    "download": ("write", "NAME", "fetch a public corpus"),
    "fit": ("train", "--config C --data.path FILE --out RUN", "train one fold"),
    "cv": ("train", "--config C --data.path FILE --out RUN", "train every fold: an ensemble and its honest score"),
    "probe": ("train", "--config C --data.path FILE --out RUN", "cv with a frozen encoder, in one pass over the data"),
    "features": (
        "train",
        "--config C --data.path FILE --out RUN",
        "cv on counts and n-grams: minutes, and no download",
    ),
    "score": ("score", "MODEL INPUT... [--out FILE] [--explain]", "score new texts with a run or an export"),
    "serve": ("serve", "MODEL [--port N] [--host H]", "JSON over HTTP, and a page for writers"),
    "evaluate": ("measure", "MODEL LABELLED [--by COLUMN] [--json]", "measure a model on rows it did not train on"),
    "compare": ("measure", "RUN... [--json]", "rank runs by score, with their time and speed"),
    "report": ("write", "RUN... --out FILE.html", "a page of scores, curves and errors"),
    "export": ("export", "RUN --out DIR [--int8]", "an ONNX model that scores without torch"),
    "pretrain": ("train", "--config C --data.path PATH --out DIR", "adapt a backbone to your texts"),
    "pseudo-label": ("on_input", "RUN --pool PATH --out RUN", "train students on a run's labels for other texts"),
    "stack": ("combine", "RUN... --out RUN", "correct runs' predictions with XGBoost"),
    "blend": ("combine", "RUN RUN... --out RUN", "average runs, with fitted weights"),
    "chain": ("combine", "SEGMENTER RATER --out RUN", "one model that finds an essay's spans and rates them"),
    "distill": ("on_input", "RUN --config C --out RUN", "teach one small model what a run knows"),
    "pipeline": ("train", "--config P --data.path FILE --out DIR", "a whole solution, up to the submission file"),
    "validate": ("one_fold", "--out RUN", "one fold's model on its validation rows"),
    "test": ("one_fold", "--out RUN [--data.path FILE]", "one fold's model on the hold-out or new labelled rows"),
    "predict": ("one_fold", "--out RUN --data.path FILE", "one fold's predictions, on any number of devices"),
}


def usage() -> str:
    rows = [f"  {name:14}{arguments:41}{purpose}" for name, (_, arguments, purpose) in COMMANDS.items()]
    return "\n".join(
        [
            "Train, cross-validate and run text-scoring models.\n\nusage: readability-lightning COMMAND ...\n",
            *rows,
            "\nFirst try:  readability-lightning auto sample:readability/train.csv --time 1m --out runs/demo",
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
    from readability_lightning.cli.process import exit_status  # `--help` does without its imports

    return exit_status(partial(_dispatch, name, rest))


def _dispatch(name: str, args: list[str]) -> None:
    require(name in COMMANDS, f"There is no command {name!r}. The commands are {', '.join(COMMANDS)}.")
    getattr(import_module("readability_lightning.cli.commands"), COMMANDS[name][0])(name, args)
