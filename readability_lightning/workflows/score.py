"""The `score` command."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.explanation import Scored
from readability_lightning.core.table import loose
from readability_lightning.data.formulas import readability_formulas
from readability_lightning.data.output import table_writer
from readability_lightning.data.tables import PathLike
from readability_lightning.kinds import load
from readability_lightning.runs.atomic import publishing
from readability_lightning.scoring.inputs import Chunks
from readability_lightning.scoring.outputs import check_output
from readability_lightning.scoring.raters import Names, listed
from readability_lightning.visuals.progress import progress_bar

log = logging.getLogger(__name__)


def score(
    model: PathLike,
    inputs: Sequence[PathLike],
    *,
    out: PathLike | None = None,
    keep: Names = (),
    formulas: bool = False,
    submission: bool = False,
    explain: bool = False,
    weak: str | None = None,
    data: dict[str, Any] | None = None,
    device: str | None = None,
    precision: str | None = None,
) -> pd.DataFrame:
    """Score new texts: one row for each input row, in order, or for each span that is found.

    Args:
        model: A finished run or an export.
        inputs: Tables; .txt, .md, .docx, .odt, .pdf or .html files; folders of those; or - for standard input.
        out: The file to write, in place of standard output: .csv, .tsv, .xlsx, .jsonl, .parquet, or .html to explain.
        keep: A column of the input to copy into the output. It may be repeated.
        formulas: Add Flesch reading ease and other readability formulas, which are made for English.
        submission: Write exactly Kaggle's columns.
        explain: Show the sentences that move the score most, or the weakest spans.
        weak: For explanations: the class, or the end of the scale (low or high), that means weak or hard.
        data: How to read the inputs, such as --data.text_column body.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
        precision: 32-true, bf16-mixed or 16-mixed. By default, the training's on a GPU that has it, and else 32-true.
    """
    scoring = Scoring(model, inputs, out, submission, explain, weak, data, device, precision, keep, formulas)
    chunks = list(scoring)
    if scoring.out:
        scoring.write(chunks)
    return pd.concat([chunk.table for chunk in chunks], ignore_index=True)


def _with_formulas(table: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """They go before `problem` and `warning`. Paragraph breaks end a heading's sentence."""
    texts = replace(corpus, texts=list(corpus.with_breaks or corpus.texts)).unit_texts()
    added = readability_formulas([text if usable else "" for text, usable in zip(texts, corpus.usable, strict=True)])
    return pd.concat([table.iloc[:, :-2], added, table.iloc[:, -2:]], axis=1)


def _with_kept(table: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """The kept columns follow the id. One with the name of an output column, such as score, becomes input_score."""
    if corpus.kept is None:
        return table
    taken = {*map(loose, table), "explanation"}
    kept = corpus.kept.rename(columns=lambda name: f"input_{name}" if loose(name) in taken else name)
    return pd.concat([table.iloc[:, :1], kept.reset_index(drop=True), table.iloc[:, 1:]], axis=1)


class Scoring:
    """`score` as a stream. The output and each input's rows and columns are checked before any text is scored."""

    def __init__(
        self,
        model: PathLike,
        inputs: Sequence[PathLike],
        out: PathLike | None,
        submission: bool,
        explain: bool,
        weak: str | None,
        data: dict[str, Any] | None,
        device: str | None,
        precision: str | None = None,
        keep: Names = (),
        formulas: bool = False,
    ) -> None:
        require(
            not (submission and (keep or formulas)),
            "A submission has Kaggle's columns alone. Leave out --keep and --formulas.",
        )
        self._formulas = formulas
        self.out = None if out is None else Path(out).expanduser()
        self._page = self.out is not None and self.out.suffix.lower() in (".html", ".htm")
        self.explain, self._weak, self._submission = explain or self._page or bool(weak), weak, submission
        require(
            not (submission and self.explain), "A submission has Kaggle's columns alone. Explain in another command."
        )
        self.scorer, given = load(model, device, precision), data or {}
        task, run = self.scorer.task, self.scorer.run
        require("path" not in given, "--data.path does not apply here. Name the inputs after the model.")
        inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        if self.out:
            check_output(self.out, [run], [*inputs, *(given.get(key) for key in task.data_settings.PATHS)])
        self._inputs = [Chunks(task, self.scorer.data_settings, source, given, listed(keep)) for source in inputs]
        self.rows = sum(sum(chunks.sizes) for chunks in self._inputs)
        self.written = 0
        """The rows of the output so far."""
        self._write_tables = self.out and table_writer(self.out, self.rows)

    def __iter__(self) -> Iterator[Scored]:
        counts, scored = {"problem": 0, "warning": 0}, 0
        firsts: dict[str, str] = {}
        one_chunk = sum(len(chunks.sizes) for chunks in self._inputs) == 1  # then the scorer's own bar is enough
        with progress_bar("rows", self.rows, "row", delay=3, leave=False, disable=one_chunk) as bar:
            for corpus, size in (pair for chunks in self._inputs for pair in zip(chunks, chunks.sizes, strict=True)):
                rows, table, explanations = self._score(self.scorer.screen(corpus))
                scored += len(table)
                for column in counts:
                    if len(noted := table[~table[column].isin(["", self.scorer.learnt_nothing])]):
                        counts[column] += len(noted)
                        firsts.setdefault(column, f"{some(noted.iloc[:1, 0])}: {noted[column].iloc[0]}")
                if self._submission:
                    table = self.scorer.task.submission(rows, self.scorer.target, table)
                self.written += len(table)
                yield Scored(rows, table, explanations)
                bar.update(size)
        if self.scorer.learnt_nothing:
            log.warning("Do not trust these scores: %s.", self.scorer.learnt_nothing)
        for column, what in {"problem": "were not scored", "warning": "are unlike the training data"}.items():
            if counts[column]:
                log.warning("%d of %d rows %s. The first is %s.", counts[column], scored, what, firsts[column])

    def _score(self, corpus: Corpus) -> Scored:
        rows, table, explanations = self.scorer.scored(corpus, self.scorer.values(corpus), self.explain, self._weak)
        table = _with_kept(_with_formulas(table, rows) if self._formulas else table, rows)
        if not self.explain:
            return Scored(rows, table, [])
        notes = {row: note for explanation in explanations for row, note in explanation.notes.items()}
        return Scored(rows, table.assign(explanation=[notes.get(row, "") for row in range(len(table))]), explanations)

    def write(self, chunks: Iterable[Scored]) -> None:
        assert self.out and self._write_tables
        with publishing(self.out) as file:
            if self._page:
                from readability_lightning.reporting.explained import write_page

                write_page(self.scorer.run.path.resolve().name, self.scorer.target.notes(), chunks, file)
            else:
                self._write_tables((chunk.table for chunk in chunks), file)
