"""Explained scores in the terminal."""

import textwrap

from tqdm import tqdm

from readability_lightning.cli.display import printable
from readability_lightning.core.explanation import Explanation, Part, Scored


def show(chunk: Scored) -> None:
    for document in chunk.explanations:
        lines = [
            document.name,
            *(f"  {line}" for line in chunk.about(document)),
            f"  Each number is {document.measure}.",
        ]
        for heading, parts in document.highlights():
            if heading:
                lines.append(f"  {heading[0].upper()}{heading[1:]}:")
            lines += [line for part in parts for line in _describe(document, part)]
        tqdm.write("\n".join(map(printable, lines)) + "\n")
    for name, problem in chunk.unscored():
        tqdm.write(f"{printable(name)}\n  Not scored: {problem}.\n")


def _describe(document: Explanation, part: Part) -> list[str]:
    quoted = textwrap.shorten(document.quote(part.start, part.end)[:1000], 200, placeholder=" ...")
    caption = f"({part.caption}) " if part.caption else ""
    lines = [f"  {part.value:6.2f}  {caption}{quoted}"]
    if part.words:
        lines.append(" " * 10 + f"{document.marks}: " + " ".join(document.quote(*word) for word in part.words[:5]))
    return lines
