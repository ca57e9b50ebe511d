"""The check that a command gives no option two values, of which a parser would quietly keep the last."""

from itertools import pairwise

from readability_lightning.core.errors import require, some

REPEATABLE = ("--config", "--by", "--keep", "--first_rater", "--second_rater")


def refuse_repeats(args: list[str]) -> None:
    """Some repeat by design, as does `--name+`, which appends to a list."""
    values: dict[str, str] = {}
    for arg, following in pairwise([*args[: args.index("--") if "--" in args else None], "--"]):
        option, equals, value = arg.partition("=")
        if not option.startswith("--") or option in REPEATABLE:
            continue
        if option.endswith("+"):  # the settings that follow are those of the new item
            values = {name: given for name, given in values.items() if not name.startswith(f"{option[:-1]}.")}
            continue
        if not equals:
            value = "" if following.startswith("--") else following
        hint = " Several targets go in brackets: '[Ideas, Style]'." if option == "--data.target_column" else ""
        require(
            values.setdefault(option, value) == value,
            f"{option} is given twice, as {some([values[option]])} and {some([value])}. Give it once.{hint}",
        )
