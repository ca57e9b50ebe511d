"""Explained scores in the terminal."""

import textwrap

from tqdm import tqdm

from readability_lightning.cli.display import printable
from readability_lightning.core.explanation import Scored


def show(chunk: Scored) -> None:
    for document in chunk.explanations:
        lines = [
            document.name,
            *(f"  {line}" for line in chunk.about(document)),
            f"  Each number is {document.measure}.",
        ]
        for part in document.parts[:3]:
            quoted = textwrap.shorten(document.quote(part.start, part.end)[:1000], 200, placeholder=" ...")
            lines.append(f"  {part.value:6.2f}  " + f"({part.caption}) " * bool(part.caption) + quoted)
            if part.words:
                lines.append(" " * 10 + "weakest words: " + " ".join(document.quote(*word) for word in part.words[:5]))
        tqdm.write("\n".join(map(printable, lines)) + "\n")
    for name, problem in chunk.unscored():
        tqdm.write(f"{printable(name)}\n  Not scored: {problem}.\n")
