"""Raw essays, or a table of their spans, as clauses: one unit a clause, one document an essay."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import NO_TEXT, Corpus
from readability_lightning.core.errors import UserError
from readability_lightning.core.table import Table, loose
from readability_lightning.core.targets.tags import BEGINS, INSIDE, OUTSIDE
from readability_lightning.data.clauses import DOCUMENT, split_clauses
from readability_lightning.data.cleaning import Cleaned, Range
from readability_lightning.data.labels import check_labels
from readability_lightning.data.prose import is_blank
from readability_lightning.data.spans import table as spans
from readability_lightning.data.spans.settings import SpanData

COLUMNS = {key: names for key, names in spans.COLUMNS.items() if key != "target_column"}
UNMARKED = "unannotated"
"""The type that the PERSUADE corpus gives to the text between spans."""
_PLACES = ["start", "end", "opens", "from_character", "to_character", "first_word", "end_word"]
"""A clause's characters in the cleaned essay, what it opens, and its characters and words in the essay as written."""


def read(table: Table, settings: SpanData, labelled: bool) -> Corpus:
    if not labelled and not lists_spans(table, settings):
        return _clauses(_raw_essays(table, settings))
    essays = _essays_of_spans(table, settings)
    if not labelled:
        return _clauses(essays)
    rows = spans.read(table, settings, has_ratings(table, settings))
    return _with_tags(_clauses(_with_faults(essays, rows, table)), rows)


def lists_spans(table: Table, settings: SpanData) -> bool:
    """Whether each row is a span of an essay, and not a whole essay."""
    if table.find("discourse_text", "discourse_start") is not None:
        return True
    folder = settings.essays or (table.path and table.path.is_file() and table.path.with_suffix("").is_dir())
    has_essays = folder or settings.essay_text_column or table.find(*spans.ESSAY_TEXTS) is not None
    wanted = [settings.type_column or "type", settings.text_column or "text"]
    return bool(has_essays) and all(table.find(name, f"discourse_{name}") is not None for name in wanted)


def has_ratings(table: Table, settings: SpanData) -> bool:
    given = settings.soft_label_columns or settings.target_column or spans.COLUMNS["target_column"]
    return table.find(*([given] if isinstance(given, str) else given)) is not None


def _raw_essays(table: Table, settings: SpanData) -> Corpus:
    """One unit an essay, not yet cleaned."""
    if settings.text_column and not settings.essay_text_column:
        written = table.column("text_column", settings.text_column).tolist()
    else:
        usual = (*spans.ESSAY_TEXTS, "text", "excerpt")
        written = table.column("essay_text_column", settings.essay_text_column, usual).tolist()
    # `row` numbers spans, and so does not replace the essays' own ids.
    given = settings.essay_id_column or (None if settings.id_column == "row" else settings.id_column)
    ids, names = (find(given, spans.ESSAY_IDS) for find in (table.ids, table.given_ids))
    return Corpus.of(table, written, [], names, id=ids, document=np.arange(len(ids)))


def _essays_of_spans(table: Table, settings: SpanData) -> Corpus:
    """One unit an essay. One without an id has the number of its first row."""
    documents, keys, written, missing = spans.find_essays(table, settings)
    firsts = np.unique(documents, return_index=True)[1]
    names = ["" if key.split() == text.split() else key for key, text in zip(keys, written, strict=True)]
    group = table.optional("group_column", settings.group_column)
    return Corpus.of(
        replace(table, cells=table.cells.iloc[firsts]),
        written,
        [],
        names,
        id=[name or str(table.before + row + 1) for name, row in zip(names, firsts, strict=True)],
        document=np.arange(len(written)),
        group=None
        if group is None
        else group.mask(group.str.strip() == "").groupby(documents).first().fillna("").tolist(),
        problem=[missing.get(document, "") for document in range(len(written))],
    )


def _with_faults(essays: Corpus, rows: Corpus, table: Table) -> Corpus:
    """An essay gets the problem and the line of its first faulty span, whose text would otherwise count as unmarked."""
    problems, starts = rows.units["problem"], table.find("discourse_start")
    misplaced = starts is not None and table.chosen.get("text_column") is None
    blank = np.where(rows.units["kind"] != "", "the span's offsets are not in its essay", "") if misplaced else ""
    faulty = rows.units.assign(problem=problems.mask(problems == NO_TEXT, blank)).query("problem != ''")
    faulty = faulty.drop_duplicates("document")
    lines, own = essays.units.index.to_numpy(copy=True), essays.units["problem"].to_numpy(object, copy=True)
    lines[faulty["document"]], own[faulty["document"]] = faulty.index, faulty["problem"]
    units = essays.units.assign(problem=own).set_axis(lines)
    return replace(essays, units=units, labels=units[[]])


def word_ranges(written: str, places: list[Range]) -> np.ndarray:
    """(N, 2) the whitespace-separated words that each range of characters touches, end exclusive."""
    words, ranges = np.reshape([word.span() for word in re.finditer(r"\S+", written)], (-1, 2)), np.array(places)
    first = np.searchsorted(words[:, 1], ranges[:, 0], side="right")
    return np.column_stack([first, np.maximum(first + 1, np.searchsorted(words[:, 0], ranges[:, 1]))])


def _clauses(essays: Corpus) -> Corpus:
    """An essay that cannot be used keeps one unit, which has its `problem`."""
    texts, places, problems = [], [], essays.units["problem"].tolist()
    for number, written in enumerate(essays.texts):
        cleaned = Cleaned(written)
        texts.append(cleaned.text)
        problems[number] = problems[number] or (NO_TEXT if is_blank(cleaned.text) else "")
        if problems[number]:
            places.append(np.array([[0, 0, DOCUMENT, 0, 0, 0, 0]]))
            continue
        clauses = split_clauses(cleaned.text)
        in_written = cleaned.to_written([clause[:2] for clause in clauses])
        places.append(np.column_stack([clauses, in_written, word_ranges(written, in_written)]))
    units = essays.units.assign(problem=problems).iloc[np.repeat(np.arange(len(places)), list(map(len, places)))]
    units = units.assign(**dict(zip(_PLACES, np.concatenate([np.zeros((0, 7), int), *places]).T, strict=True)))
    numbers = units.groupby("document").cumcount().to_numpy() + 1
    units["id"] = [f"{name}:{number}" for name, number in zip(units["id"], numbers, strict=True)]
    return Corpus(essays.source, texts, units, units[[]], essays.names, written=essays.texts, uncleaned=essays.texts)


def _with_tags(corpus: Corpus, rows: Corpus) -> Corpus:
    """A clause belongs to the span that has most of it, or to none if more of it is unmarked."""
    rows = rows.take(rows.usable & (rows.units["kind"].map(loose) != UNMARKED).to_numpy(bool))
    clauses, marked = corpus.units[["start", "end"]].to_numpy(), rows.units[["start", "end"]].to_numpy()
    tags, listed = np.full(len(corpus), OUTSIDE, dtype=object), np.full(len(corpus), "[]", dtype=object)
    words, kinds, by_essay = np.zeros((len(rows), 2), dtype=int), rows.kinds.astype(object), corpus.documents()
    for document, own in rows.documents().items():
        if (members := by_essay.get(document)) is None:
            continue
        own = own[np.lexsort((marked[own, 1], marked[own, 0]))]
        written = corpus.written[document]
        words[own] = word_ranges(written, Cleaned(written).to_written(marked[own].tolist()))
        listed[members[0]] = json.dumps([[kinds[row], *words[row].tolist()] for row in own])
        start, end = clauses[members].T[:, :, None]
        shared = (np.minimum(end, marked[own, 1]) - np.maximum(start, marked[own, 0])).clip(0)
        owner = np.where(shared.max(1) > (end - start)[:, 0] - shared.sum(1), shared.argmax(1), -1)
        prefixes = np.where(np.diff(owner, prepend=-1) == 0, INSIDE, BEGINS).astype(object)
        tags[members] = np.where(owner < 0, OUTSIDE, prefixes + kinds[own][owner])
    return replace(
        corpus,
        units=corpus.units.assign(marked=listed),
        labels=pd.DataFrame({"tag": tags}, corpus.units.index, dtype=str),
        marked=replace(rows, units=rows.units.assign(first_word=words[:, 0], end_word=words[:, 1])),
        objection=_misspellings(rows),
    )


def _misspellings(rows: Corpus) -> str:
    try:
        check_labels(replace(rows, labels=rows.labels[[]]))
    except UserError as error:
        return str(error)
    return ""
