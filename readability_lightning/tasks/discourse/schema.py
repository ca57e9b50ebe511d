"""A table of spans: one unit a row, one document an essay."""

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import Table, loose
from readability_lightning.core.targets import vocabulary
from readability_lightning.data.tables import locate, read_text, text_files
from readability_lightning.tasks.discourse.settings import DiscourseData
from readability_lightning.tasks.discourse.spans import Range, place_spans

TYPES = ("discourse_type", "type")
ESSAY_TEXTS = ("full_text", "essay_text", "essay")


def read(table: Table, settings: DiscourseData, labelled: bool) -> Corpus:
    kinds = table.column("type_column", settings.type_column, TYPES)
    kinds = kinds.map(loose).map({loose(name): name for name in vocabulary(kinds)})
    labels = _labels(table, settings) if labelled else []
    documents, names, essays, missing = _essays(table, settings)
    offsets = _offsets(table)
    usual = ("discourse_text", "text")
    if any(offsets) and table.optional("text_column", settings.text_column, usual) is None:
        require(
            not any("\r\n" in essay for essay in essays),
            f"{table.name} gives offsets but no span text, and its essays have Windows line ends, which offsets may "
            "count as one character or two.\nAdd a column discourse_text.",
        )
        spans = [_slice(essays[document], given) for document, given in zip(documents, offsets, strict=True)]
    else:
        spans = table.column("text_column", settings.text_column, usual).tolist()

    places = np.zeros((len(spans), 2), dtype=int)
    problems = np.where(kinds == "", "the span has no type", "").astype(object)
    for document, rows in pd.Series(documents).groupby(documents).indices.items():
        found = place_spans(essays[document], [spans[row] for row in rows], [offsets[row] for row in rows])
        for row, place in zip(rows, found, strict=True):
            if place:
                places[row] = place
            elif document in missing:
                problems[row] = missing[document]
            else:
                problems[row] = "the span is not in its essay" if spans[row].strip() else "the span has no text"
    return Corpus.of(
        table,
        essays,
        labels,
        names=names,
        id=table.ids(settings.id_column, ("discourse_id", "span_id")),
        document=documents,
        kind=kinds,
        group=table.optional("group_column", settings.group_column),
        problem=problems,
        start=places[:, 0],
        end=places[:, 1],
    )


def read_essays(table: Table, settings: DiscourseData) -> list[str]:
    """The essays of a table of spans, or the texts of any other table."""
    if table.optional("type_column", settings.type_column, TYPES) is not None:
        *_, essays, missing = _essays(table, settings)
        require(not missing, f"{table.name}: {next(iter(missing.values()), '')}. Add the essay, or remove its rows.")
        return essays
    return table.column("essay_text_column", settings.essay_text_column, (*ESSAY_TEXTS, "text")).tolist()


def _labels(table: Table, settings: DiscourseData) -> list["pd.Series[str]"]:
    if settings.soft_label_columns:
        return [table.column("soft_label_columns", name) for name in settings.soft_label_columns]
    return [table.column("target_column", settings.target_column, ("discourse_effectiveness", "label", "target"))]


def _offsets(table: Table) -> list[Range | None]:
    """Kaggle writes them as floats."""
    columns = [table.find(name) for name in ("discourse_start", "discourse_end")]
    if any(column is None for column in columns):
        return [None] * len(table.cells)
    starts, ends = (pd.to_numeric(column, errors="coerce") for column in columns)
    return [(int(a), int(b)) if 0 <= a < b < np.inf else None for a, b in zip(starts, ends, strict=True)]


def _slice(essay: str, given: Range | None) -> str:
    return essay[given[0] : given[1]] if given and given[1] <= len(essay) else ""


def _essays(table: Table, settings: DiscourseData) -> tuple[np.ndarray, list[str], list[str], dict[int, str]]:
    """Each row's essay as a number, the essays' ids, the essays, and why any of them is missing."""
    usual_ids = ("essay_id", "essay_id_comp", "id")
    texts = table.optional("essay_text_column", settings.essay_text_column, ESSAY_TEXTS)
    if texts is None:
        documents, names = pd.factorize(
            table.column("essay_id_column", settings.essay_id_column, usual_ids).str.strip()
        )
        return documents, list(names), *_from_folder(table, settings, list(names))
    # Beside a text column, a bare `id` may as well be the span's.
    ids = table.optional("essay_id_column", settings.essay_id_column, usual_ids[:-1])
    ids = texts if ids is None else ids.str.strip().where(ids.str.strip() != "", texts)
    documents, names = pd.factorize(ids)
    essays = [""] * len(names)
    for line, document, text in zip(texts.index, documents, texts, strict=True):
        essays[document] = essays[document] or (text if text.strip() else "")  # one of an essay's rows is enough
        if text != essays[document] and text.strip():
            require(
                text.split() == essays[document].split(),
                f"{table.name}, line {line}: the essay {some([names[document]])} has another text on an earlier line.",
            )
    empty = {document: "the essay is empty" for document, text in enumerate(essays) if not text}
    return documents, list(names), essays, empty


def _from_folder(table: Table, settings: DiscourseData, names: list[str]) -> tuple[list[str], dict[int, str]]:
    folder = locate(settings.essays) if settings.essays else table.path and table.path.with_suffix("")
    require(
        folder and folder.is_dir(),
        f"This model reads whole essays, but {table.name} has no essay-text column"
        + (f" and there is no folder {folder}" if folder else "")
        + ".\nAdd a column full_text, or name a folder of <essay id>.txt files with --data.essays.",
    )
    assert folder is not None
    # An id is looked up, never joined to a path, so it cannot reach outside the folder.
    files = {path.stem: path for path in text_files(folder)}
    missing = {
        i: f"there is no essay file {some([name + '.txt'])}" for i, name in enumerate(names) if name not in files
    }
    return [read_text(files[name]) if name in files else "" for name in names], missing
