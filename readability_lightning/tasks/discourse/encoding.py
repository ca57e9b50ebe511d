"""An essay as one sequence of tokens, with its spans marked and its paragraph breaks visible.

The essay is cut at every span edge and the pieces are tokenised apart. Each span then owns its
tokens exactly, whatever a tokenizer does with offsets, and text cannot pose as a marker token.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import loose
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.data.prose import paragraph_breaks, unwrapped
from readability_lightning.data.spans.layout import layout_features, neighbours
from readability_lightning.tasks.discourse.settings import DiscourseFitted, DiscourseModel, DiscourseSpec, Markers

MAX_TYPES = 200


def learn_fitted(
    training: Corpus, true: np.ndarray, kinds: list[str], settings: DiscourseModel, tokenizer: Tokenizer
) -> DiscourseFitted:
    require(len(kinds) <= MAX_TYPES, f"{training.source} has over {MAX_TYPES} span types. Check --data.type_column.")
    words = [(kind, edge) for kind in kinds for edge in ("start", "end")]
    if settings.markers == "words":
        markers = [ids.tolist() for ids in tokenizer.encode([f" ({kind} {edge})" for kind, edge in words])]
        added = []
    else:
        markers = [[tokenizer.size + index] for index in range(len(words))]
        added = [ids.tolist() for ids in tokenizer.encode([f" {kind} {edge}" for kind, edge in words])]
    lengths = _log_lengths(training)
    return DiscourseFitted(
        length_mean=lengths.mean(0).tolist(),
        length_deviation=lengths.std(0).clip(0.25).tolist(),
        types=kinds,
        opening=markers[0::2],
        closing=markers[1::2],
        added_tokens=added,
        paragraph=tokenizer.paragraph_sign(),
        prior=((true.sum(0) + 1) / (true.sum() + true.shape[1])).tolist(),
    )


def _log_lengths(corpus: Corpus) -> np.ndarray:
    """(N, 3): the span's and its essay's characters without whitespace, and the essay's spans."""
    lengths = np.ones((len(corpus), 3))
    places = corpus.units[["start", "end"]].to_numpy()
    for document, rows in corpus.documents().items():
        text = corpus.texts[document]
        lengths[rows, 0] = [len("".join(text[start:end].split())) for start, end in places[rows]]
        lengths[rows, 1:] = len("".join(text.split())), len(rows)
    return np.log(lengths)


def _type_numbers(corpus: Corpus, markers: Markers) -> np.ndarray:
    """-1 for a type that the model does not know."""
    known = {loose(name): index for index, name in enumerate(markers.types)}
    return np.array([known.get(loose(kind), -1) for kind in corpus.units["kind"]], dtype=np.int64)


def screen(corpus: Corpus, spec: DiscourseSpec) -> Corpus:
    units = corpus.units.copy()
    unknown = corpus.usable & (_type_numbers(corpus, spec.fitted) < 0)
    units.loc[unknown, "problem"] = [f"the model knows no span type {some([kind])}" for kind in units["kind"][unknown]]
    return replace(corpus, units=units)


def _standard_lengths(corpus: Corpus, fitted: DiscourseFitted) -> np.ndarray:
    lengths = (_log_lengths(corpus) - fitted.length_mean) / fitted.length_deviation
    return np.asarray(lengths.clip(-3, 3), np.float32)  # a trend is not followed beyond the training essays


def context_features(corpus: Corpus, spec: DiscourseSpec) -> np.ndarray:
    """The lengths and their squares, the type, and the span's and the essay's length for each type."""
    lengths = _standard_lengths(corpus, spec.fitted)
    types = _type_numbers(corpus, spec.fitted)[:, None] == np.arange(len(spec.fitted.types))
    return np.hstack([lengths, lengths**2, types, types * lengths[:, :1], types * lengths[:, 1:2]])


def layout(corpus: Corpus, spec: DiscourseSpec) -> pd.DataFrame:
    """A row with a problem has missing values, and is no other row's neighbour."""
    usable = corpus.take(corpus.usable)
    documents, types = usable.units["document"].to_numpy(), _type_numbers(usable, spec.fitted)
    table = layout_features(usable, documents, types, spec.fitted.types, neighbours(usable, documents, types))
    return table.set_axis(np.flatnonzero(corpus.usable)).reindex(range(len(corpus)))


def encode(corpus: Corpus, spec: DiscourseSpec) -> list[Example]:
    lengths = _standard_lengths(corpus, spec.fitted)
    examples = _encode_essays(corpus, spec.fitted, spec.tokenizer)
    return [replace(example, features=example.features | {"lengths": lengths[example.rows]}) for example in examples]


def _encode_essays(corpus: Corpus, markers: Markers, tokenizer: Tokenizer) -> list[Example]:
    places, kinds = corpus.units[["start", "end"]].to_numpy(), _type_numbers(corpus, markers)
    examples = []
    for document, rows in corpus.documents().items():
        rows = rows[np.lexsort((kinds[rows], places[rows, 1], places[rows, 0]))]  # the essay's order, not the table's
        examples.append(_encode_essay(corpus.texts[document], rows, places[rows], kinds[rows], markers, tokenizer))
    return examples


def tag(corpus: Corpus, tokenizer: Tokenizer) -> list[tuple[np.ndarray, np.ndarray]]:
    """Unmarked essays. A token is 0 outside spans; in a span of type t, the first is 2t + 1 and the others 2t + 2."""
    kinds = sorted(set(corpus.kinds))
    unmarked: list[list[int]] = [[] for _ in kinds]
    markers = Markers(types=kinds, opening=unmarked, closing=unmarked, paragraph=tokenizer.paragraph_sign())
    tagged = []
    for example in _encode_essays(corpus, markers, tokenizer):
        tags = np.zeros(len(example.tokens), dtype=np.int64)
        for (start, end), kind in zip(example.ranges["text"], example.features["kind"], strict=True):
            tags[start], tags[start + 1 : end] = 2 * kind + 1, 2 * kind + 2
        tagged.append((example.tokens, tags))
    return tagged


def in_paragraphs(text: str) -> str:
    """One line a paragraph, with single spaces."""
    cuts = sorted({0, len(text), *paragraph_breaks(text)})
    return "\n".join(" ".join(text[start:end].split()) for start, end in pairwise(cuts))


def _encode_essay(
    text: str, rows: np.ndarray, places: np.ndarray, kinds: np.ndarray, markers: Markers, tokenizer: Tokenizer
) -> Example:
    breaks = paragraph_breaks(text)
    cuts = sorted({0, len(text), *breaks, *places.flatten().tolist()})
    pieces = {start: piece for start, end in pairwise(cuts) if (piece := unwrapped(text[start:end]))}
    encoded = dict(zip(pieces, tokenizer.encode([f" {piece}" for piece in pieces.values()]), strict=True))
    tokens: list[int] = []
    opening, closing = np.zeros_like(places), np.zeros_like(places)
    starting, ending = defaultdict(list), defaultdict(list)
    for unit, (start, end) in enumerate(places.tolist()):
        starting[start].append(unit)
        ending[end].append(unit)

    def append(ids: list[int]) -> tuple[int, int]:
        tokens.extend(ids)
        return len(tokens) - len(ids), len(tokens)

    for cut in cuts:
        for unit in reversed(ending[cut]):
            closing[unit] = append(markers.closing[kinds[unit]])
        if cut in breaks:
            append(markers.paragraph)
        for unit in starting[cut]:
            opening[unit] = append(markers.opening[kinds[unit]])
        if cut in encoded:
            append(encoded[cut].tolist())
    ranges = {"text": np.stack([opening[:, 1], closing[:, 0]], axis=1), "opening": opening, "closing": closing}
    return Example(np.array(tokens, dtype=np.int32), rows, ranges, {"kind": kinds})
