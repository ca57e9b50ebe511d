"""A whole task in one folder: one class for a whole text."""

import numpy as np

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.targets import Categorical
from readability_lightning.core.task import Task


class Shouting(Task):
    id_column = "message"

    def read(self, table, settings, labelled):
        texts = table.column("text_column", settings.text_column, ["text"]).tolist()
        labels = [table.column("target_column", settings.target_column, ["tone"])] if labelled else []
        return Corpus.of(
            table, texts, labels, id=table.ids(settings.id_column, ["message"]), document=range(len(texts))
        )

    def learn_target(self, corpus):
        return Categorical.learn(corpus)

    def encode(self, corpus, spec):
        documents = corpus.documents()
        tokens = spec.tokenizer.encode([corpus.texts[document] for document in documents])
        pairs = zip(tokens, documents.values(), strict=True)
        return [Example(ids, rows, {"text": np.array([[0, len(ids)]])}) for ids, rows in pairs]


TASK = Shouting()
