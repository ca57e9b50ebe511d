"""Recipes from command-line arguments, for tests of the stages below the commands."""

from readability_lightning.config.request import Options, Request


def parsed(*args, options=Options):
    return Request.from_command_line("fit", [*map(str, args), "--out=unused"]).parse(options)[0]
