"""A table of spans: one unit a row, one document an essay."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import NO_TEXT, Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import Table, loose, maybe_numbers
from readability_lightning.core.targets import vocabulary
from readability_lightning.data.cleaning import Cleaned, clean
from readability_lightning.data.documents import read_file
from readability_lightning.data.folders import TEXT_SUFFIXES
from readability_lightning.data.prose import is_blank
from readability_lightning.data.spans.placing import Range, place_spans
from readability_lightning.data.spans.settings import SpanData
from readability_lightning.data.tables import locate

EMPTY_ESSAY = "the essay is empty"
TYPES = ("discourse_type", "type")
ESSAY_TEXTS = ("full_text", "essay_text", "essay")
ESSAY_IDS = ("essay_id", "essay_id_comp", "id")
COLUMNS = {
    "text_column": ("discourse_text", "text"),
    "type_column": TYPES,
    "target_column": ("discourse_effectiveness", "label", "target"),
    "id_column": ("discourse_id", "span_id"),
    "essay_text_column": ESSAY_TEXTS,
    "essay_id_column": ESSAY_IDS,
}


def read(table: Table, settings: SpanData, labelled: bool) -> Corpus:
    kinds = table.column("type_column", settings.type_column, TYPES)
    kinds = kinds.map(loose).map({loose(name): name for name in vocabulary(kinds)})
    labels = _labels(table, settings) if labelled else []
    documents, names, essays, missing = find_essays(table, settings)
    offsets = _offsets(table)
    usual = COLUMNS["text_column"]
    if any(offsets) and table.optional("text_column", settings.text_column, usual) is None:
        require(
            not any("\r\n" in essay for essay in essays),
            f"{table.name} gives offsets but no span text, and its essays have Windows line ends, which offsets may "
            "count as one character or two.\nAdd a column discourse_text.",
        )
        spans = [_slice(essays[document], given) for document, given in zip(documents, offsets, strict=True)]
    else:
        spans = table.column("text_column", settings.text_column, usual).tolist()

    texts = list(essays)
    places, written_places = np.zeros((2, len(spans), 2), dtype=int)
    problems = np.where(kinds == "", "the span has no type", "").astype(object)
    for document, rows in pd.Series(documents).groupby(documents).indices.items():
        texts[document], found, written_places[rows] = _clean_and_place(
            essays[document], [spans[row] for row in rows], [offsets[row] for row in rows]
        )
        if essays[document].strip() and is_blank(texts[document]):
            missing[document] = EMPTY_ESSAY
        for row, place in zip(rows, found, strict=True):
            if place:
                places[row] = place
            elif document in missing:
                problems[row] = missing[document]
            else:
                problems[row] = NO_TEXT if is_blank(clean(spans[row])) else "the span is not in its essay"
    corpus = Corpus.of(
        table,
        texts,
        labels,
        names=names,
        id=table.ids(settings.id_column, COLUMNS["id_column"]),
        document=documents,
        kind=kinds,
        group=table.optional("group_column", settings.group_column),
        problem=problems,
        start=places[:, 0],
        end=places[:, 1],
        written_start=written_places[:, 0],
        written_end=written_places[:, 1],
    )
    return replace(corpus, written=essays, uncleaned=essays)


def _clean_and_place(
    essay: str, spans: list[str], offsets: list[Range | None]
) -> tuple[str, list[Range | None], list[Range]]:
    """The cleaned essay, the spans' places in it, and their places in the essay as written, or (0, 0)."""
    found = place_spans(essay, spans, offsets)
    written = [place or (0, 0) for place in found]
    quoted = ["".join(essay[a:b].split()) == "".join(span.split()) for (a, b), span in zip(written, spans, strict=True)]
    cleaned = Cleaned(essay)
    if cleaned.text == essay and all(quoted):
        return essay, found, written
    # A span may start inside a tag or a mark, or be too short to show that it is in capitals. So one that quotes its
    # essay takes its cleaned form from there.
    excerpts = [cleaned.text[start:end] for start, end in cleaned.from_written(written)]
    spans = [
        excerpt if exact and excerpt.strip() else clean(span)
        for span, excerpt, exact in zip(spans, excerpts, quoted, strict=True)
    ]
    moved = cleaned.from_written([given or (0, 0) for given in offsets])
    offsets = [given and place for given, place in zip(offsets, moved, strict=True)]
    return cleaned.text, place_spans(cleaned.text, spans, offsets), written


def are_spans(corpus: Corpus) -> bool:
    """Not if nearly every row is a whole essay."""
    rows = corpus.take(corpus.usable)
    essays = np.array([len(" ".join(text.split())) for text in rows.texts])[rows.units["document"].to_numpy(int)]
    return not len(rows) or bool(np.mean(rows.lengths() >= essays) < 0.9)


def read_essays(table: Table, settings: SpanData) -> list[str]:
    """The essays of a table of spans, or the texts of any other table."""
    if table.optional("type_column", settings.type_column, TYPES) is not None:
        *_, essays, missing = find_essays(table, settings)
        require(not missing, f"{table.name}: {next(iter(missing.values()), '')}. Add the essay, or remove its rows.")
        return essays
    return table.column("essay_text_column", settings.essay_text_column, (*ESSAY_TEXTS, "text")).tolist()


def _labels(table: Table, settings: SpanData) -> list["pd.Series[str]"]:
    if isinstance(settings.target_column, list):
        raise UserError("A span has one class, so --data.target_column names one column. Train a model for each.")
    if settings.soft_label_columns:
        return [table.column("soft_label_columns", name) for name in settings.soft_label_columns]
    return [table.column("target_column", settings.target_column, COLUMNS["target_column"])]


def _offsets(table: Table) -> list[Range | None]:
    """Kaggle writes them as floats."""
    start, end = table.find("discourse_start"), table.find("discourse_end")
    if start is None or end is None:
        return [None] * len(table.cells)
    starts, ends = maybe_numbers(start), maybe_numbers(end)
    return [(int(a), int(b)) if 0 <= a < b < np.inf else None for a, b in zip(starts, ends, strict=True)]


def _slice(essay: str, given: Range | None) -> str:
    return essay[given[0] : given[1]] if given and given[1] <= len(essay) else ""


def essay_keys(table: Table, settings: SpanData) -> "pd.Series[str]":
    """For each row, its essay's id or else its text."""
    texts = table.optional("essay_text_column", settings.essay_text_column, ESSAY_TEXTS)
    if texts is None:
        return table.column("essay_id_column", settings.essay_id_column, ESSAY_IDS).str.strip()
    # Beside a text column, a bare `id` may as well be the span's.
    ids = table.optional("essay_id_column", settings.essay_id_column, ESSAY_IDS[:-1])
    return texts if ids is None else ids.str.strip().where(ids.str.strip() != "", texts)


def find_essays(table: Table, settings: SpanData) -> tuple[np.ndarray, list[str], list[str], dict[int, str]]:
    """Each row's essay as a number, the essays' ids, the essays, and why any of them is missing."""
    documents, names = pd.factorize(essay_keys(table, settings))
    texts = table.optional("essay_text_column", settings.essay_text_column, ESSAY_TEXTS)
    if texts is None:
        return documents, list(names), *_from_folder(table, settings, list(names))
    essays = [""] * len(names)
    for line, document, text in zip(texts.index, documents, texts, strict=True):
        essays[document] = essays[document] or (text if text.strip() else "")  # one of an essay's rows is enough
        if text != essays[document] and text.strip():
            require(
                text.split() == essays[document].split(),
                f"{table.name}, line {line}: the essay {some([names[document]])} has another text on an earlier line.",
            )
    empty = {document: EMPTY_ESSAY for document, text in enumerate(essays) if not text}
    return documents, list(names), essays, empty


def _from_folder(table: Table, settings: SpanData, names: list[str]) -> tuple[list[str], dict[int, str]]:
    folder = locate(settings.essays) if settings.essays else table.path and table.path.with_suffix("")
    require(
        folder and folder.is_dir(),
        f"This model reads whole essays, but {table.name} has no essay-text column"
        + (f" and there is no folder {folder}" if folder else "")
        + ".\nAdd a column full_text, or name a folder of <essay id>.txt files with --data.essays.",
    )
    assert folder is not None
    files = [_essay_file(folder, name) for name in names]
    missing = {i: f"there is no essay file {some([names[i] + '.txt'])}" for i, file in enumerate(files) if not file}
    read = [read_file(file) if file else ("", "") for file in files]
    return [text for text, _ in read], missing | {i: problem for i, (_, problem) in enumerate(read) if problem}


def _essay_file(folder: Path, name: str) -> Path | None:
    """An id that is a path names no file, so it cannot reach outside the folder."""
    names = [name + suffix for suffix in (".txt", ".TXT", *TEXT_SUFFIXES)]
    plain = [file for file in names if Path(file).name == file and not file.startswith(".")]
    return next((folder / file for file in plain if os.path.isfile(folder / file)), None)  # noqa: PTH113 (never raises)
