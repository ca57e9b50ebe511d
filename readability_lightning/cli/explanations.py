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
        ]
        if document.measure:
            lines.append(f"  Each number is {document.measure}.")
        if document.missing:
            lines.append(f"  Usual parts that it lacks: {', '.join(document.missing)}.")
        for heading, parts in document.highlights() or [("its spans", sorted(document.parts))]:
            if heading:
                lines.append(f"  {heading[0].upper()}{heading[1:]}:")
            lines += [_describe(document, part) for part in parts]
        tqdm.write("\n".join(map(printable, lines)) + "\n")
    for name, problem in chunk.unscored():
        tqdm.write(f"{printable(name)}\n  Not scored: {problem}.\n")


def _describe(document: Explanation, part: Part) -> str:
    quoted = textwrap.shorten(document.quote(part.start, part.end)[:1000], 200, placeholder=" ...")
    caption = f"({part.caption}) " if part.caption else ""
    return (f"  {part.value:6.2f}" if document.measure else "") + f"  {caption}{quoted}"
