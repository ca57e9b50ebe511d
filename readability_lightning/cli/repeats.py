"""The check that a command gives no option two values, of which a parser would quietly keep the last."""

from itertools import pairwise

from readability_lightning.core.errors import require, some


def refuse_repeats(args: list[str]) -> None:
    """`--config` repeats by design, and so does `--name+`, which appends to a list."""
    values: dict[str, str] = {}
    for arg, following in pairwise([*args[: args.index("--") if "--" in args else None], "--"]):
        option, equals, value = arg.partition("=")
        if not option.startswith("--") or option == "--config":
            continue
        if option.endswith("+"):  # the settings that follow are those of the new item
            values = {name: given for name, given in values.items() if not name.startswith(f"{option[:-1]}.")}
            continue
        if not equals:
            value = "" if following.startswith("--") else following
        require(
            values.setdefault(option, value) == value,
            f"{option} is given twice, as {some([values[option]])} and {some([value])}. Give it once.",
        )
