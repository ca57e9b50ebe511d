"""An essay as one sequence of tokens, with its paragraph breaks visible. Each clause is tokenised on its own."""

import numpy as np

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.data.clauses import PARAGRAPH, layout
from readability_lightning.data.prose import unwrapped


def encode(corpus: Corpus, spec: BaseSpec) -> list[Example]:
    texts, opens, places = corpus.unit_texts(), corpus.units["opens"].to_numpy(), layout(corpus)
    sign, examples = np.array(spec.tokenizer.paragraph_sign(), dtype=np.int32), []
    for rows in corpus.documents().values():
        clauses = spec.tokenizer.encode([f" {unwrapped(texts[row])}" for row in rows])
        pieces = [np.append(sign, ids) if opens[r] == PARAGRAPH else ids for r, ids in zip(rows, clauses, strict=True)]
        ends = np.cumsum(list(map(len, pieces)))
        ranges = np.column_stack([ends - list(map(len, clauses)), ends])
        examples.append(Example(np.concatenate(pieces), rows, {"text": ranges}, {"layout": places[rows]}))
    return examples
