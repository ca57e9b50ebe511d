"""From arguments to a workflow, and from its result to the terminal."""

import inspect
import json
from argparse import ArgumentError
from collections.abc import Callable
from importlib import import_module
from typing import Any

from docstring_parser import parse as parse_docstring
from jsonargparse import ArgumentParser

from readability_lightning.cli import display, evaluation, explanations, inspection
from readability_lightning.cli.repeats import REPEATABLE, refuse_repeats
from readability_lightning.core.errors import UserError

DataValue = list[str] | list[str | int | float] | dict[str, list[str | int | float]] | str


def train(name: str, args: list[str]) -> None:
    """A command that takes a recipe. Of several DDP ranks, only the first has a result."""
    if run := _with_recipe(name, name, args):
        display.run_summary(run)


def on_input(name: str, args: list[str]) -> None:
    """A command that takes settings and one argument: a teacher, or a table."""
    display.run_summary(_with_recipe(name.replace("-", "_"), name, args, takes_parent=True))


def _with_recipe(module: str, name: str, args: list[str], takes_parent: bool = False) -> Any:
    from readability_lightning.config.request import Request

    refuse_repeats(args)
    request = Request.from_command_line(name, args, takes_parent)
    return import_module(f"readability_lightning.workflows.{module}").command(request)


def combine(name: str, args: list[str]) -> None:
    display.run_summary(_call(name, args))


def export(name: str, args: list[str]) -> None:
    display.export_summary(_call(name, args))


def write(name: str, args: list[str]) -> None:
    """A command whose result is a file."""
    print(_call(name, args))


def one_fold(name: str, args: list[str]) -> None:
    result = _with_recipe("one_fold", name, args)
    if isinstance(result, dict):
        print(json.dumps(result, indent=2))
    elif result is not None:
        display.predictions([result])


def score(name: str, args: list[str]) -> None:
    from readability_lightning.workflows.score import Scoring, score

    scoring = Scoring(**_parse(_parser_for(score), args))
    if scoring.out:
        scoring.write(scoring)
        print(f"Wrote {scoring.written} {'row' if scoring.written == 1 else 'rows'} to {scoring.out}.")
    elif scoring.explain:
        for chunk in scoring:
            explanations.show(chunk)
    else:
        display.predictions(chunk.table for chunk in scoring)


def serve(name: str, args: list[str]) -> None:
    from readability_lightning.serving.server import serve

    serve(**_parse(_parser_for(serve), args))


def measure(name: str, args: list[str]) -> None:
    """A command whose result is a dict."""
    parser = _parser_for(function := _workflow(name))
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    options = _parse(parser, args)
    as_json, result = options.pop("json"), function(**options)
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        {"evaluate": evaluation.show, "compare": display.ranking, "inspect": inspection.show}[name](result)


def _workflow(name: str) -> Any:
    return getattr(import_module(f"readability_lightning.workflows.{name}"), name)


def _call(name: str, args: list[str]) -> Any:
    return _workflow(name)(**_parse(_parser_for(_workflow(name)), args))


def _parser_for(function: Callable[..., Any]) -> ArgumentParser:
    """Positional parameters become paths, booleans flags, and a dict takes `--name.key VALUE`."""
    docstring = parse_docstring(function.__doc__ or "")
    helps = {parameter.arg_name: parameter.description for parameter in docstring.params}
    parser = ArgumentParser(
        prog=f"readability-lightning {function.__name__}", description=docstring.short_description, exit_on_error=False
    )
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = str(parameter.annotation)
        if parameter.kind is not parameter.KEYWORD_ONLY:
            parser.add_argument(
                name, nargs="+" if annotation.startswith("collections.abc.Seq") else None, help=helps[name]
            )
        elif parameter.annotation is bool:
            parser.add_argument(f"--{name}", action="store_true", help=helps[name])
        elif parameter.default == ():
            parser.add_argument(f"--{name}", action="append", metavar="COLUMN", help=helps[name])
        elif annotation.startswith("dict"):
            parser.add_argument(f"--{name}", type=dict[str, DataValue], default={}, help=helps[name])
        elif parameter.default is parameter.empty:
            parser.add_argument(f"--{name}", required=True, help=helps[name])
        elif parameter.annotation is int:
            parser.add_argument(f"--{name}", type=int, default=parameter.default, help=helps[name])
        else:
            parser.add_argument(f"--{name}", default=parameter.default, help=helps[name])
    return parser


def _parse(parser: ArgumentParser, args: list[str]) -> dict[str, Any]:
    refuse_repeats(args)
    try:
        options = parser.parse_args(args).as_dict()
    except ArgumentError as error:
        raise UserError(f"{error}\nSee `{parser.prog} --help`.") from None
    return {name: (value or ()) if f"--{name}" in REPEATABLE else value for name, value in options.items()}
